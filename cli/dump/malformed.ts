import { LIMITS } from './limits.ts';

/** The beginning of an action of Helm's or Jinja's. */
export const ACTION = /\{\{-? ?(?:[.$"]|\/\*|[A-Za-z_][\w.]{0,80}[ |}])|\{%-? ?[a-z]/;
export const UNRENDERED =
  'is a template that has not been rendered; render it first, as in: helm template CHART | pgwhy check -f -';

/** Text that cannot be taken for objects. The message completes a sentence about its file. */
export class Malformed extends Error {
  static tooDeep(): Malformed {
    return new Malformed(`is nested more than ${LIMITS.nesting} levels deep`);
  }

  static tooMany(limit: number, what = 'values'): Malformed {
    return new Malformed(`has more than ${limit.toLocaleString('en')} ${what}; save one namespace at a time`);
  }
}

export function linesIn(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
