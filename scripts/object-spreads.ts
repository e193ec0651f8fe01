// A step of the build that works round a slow path of Node 20.
import type { Plugin } from 'rolldown';
import { parseSync, Visitor } from 'rolldown/utils';

/**
 * V8 gives each result of `{ ...a, b }` a hidden class of its own, so code that reads such objects never gets fast.
 * `{ ...null, ...a, b }` has the same value, and its results share one.
 */
export function withSharedShapes(code: string): string {
  const starts = [0];
  new Visitor({
    ObjectExpression({ properties: [first, second] }) {
      if (first?.type === 'SpreadElement' && second) starts.push(first.start);
    },
  }).visit(parseSync('chunk.cjs', code).program);
  return starts
    .sort((a, b) => a - b)
    .map((start, index) => code.slice(start, starts[index + 1]))
    .join('...null, ');
}

export const sharedShapes: Plugin = {
  name: 'shared-shapes',
  // Any earlier, the bundler would remove the addition as dead code.
  generateBundle(_, bundle) {
    for (const file of Object.values(bundle))
      if (file.type === 'chunk') file.code = withSharedShapes(file.code);
  },
};
