// A label selector, applied here because a manifest has no API server to apply it.
import { UserError } from '../../shared/core/model/errors.ts';
import type { Requirement, Strings } from '../../shared/core/risks/objects.ts';
import { selects } from '../../shared/core/risks/placement.ts';
import { plain } from '../../shared/core/text/plain.ts';

const TERM = /^(!?)\s*([\w./-]+)(?:\s*(==?|!=)\s*([\w.-]*)|\s+(in|notin)\s*\(([\w.,\s-]*)\))?$/;

export function matcherFor(selector: string | undefined): (labels: Strings | null | undefined) => boolean {
  const matchExpressions = (selector?.trim() ? selector.split(/,(?![^(]*\))/) : []).map(
    (term): Requirement => {
      const [, not, key, sign, value, set, values] = TERM.exec(term.trim()) ?? [];
      const operator = sign ?? set;
      if (!key || (not && operator))
        throw new UserError(`"${plain(term)}" is not a label selector, such as team=shop`);
      if (!operator) return { key, operator: not ? 'DoesNotExist' : 'Exists' };
      return {
        key,
        operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In',
        values: (value ?? values ?? '').split(',').map((each) => each.trim()),
      };
    },
  );
  return (labels) => selects({ matchExpressions }, labels);
}
