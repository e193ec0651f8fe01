import { runInNewContext } from 'node:vm';
import { withSharedShapes } from '../../scripts/object-spreads.ts';

test.each([
  ['x = { ...a, c: 3 }', 'x = { ...null, ...a, c: 3 }'],
  ['x = ["é😀", { ...{ ...a, b: 0 }, ...a }]', 'x = ["é😀", { ...null, ...{ ...null, ...a, b: 0 }, ...a }]'],
  ['x = [{ ...a }, { c: 3, ...a }, "{ ...a, b }"]', 'x = [{ ...a }, { c: 3, ...a }, "{ ...a, b }"]'],
])('the build gives %s the same value', (code, expected) => {
  expect(withSharedShapes(code)).toBe(expected);
  const valueOf = (text) => JSON.stringify(runInNewContext(text, { a: { b: 2 } }));
  expect(valueOf(expected)).toBe(valueOf(code));
});
