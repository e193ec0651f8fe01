// Kubernetes' label selectors, which must work on saved objects too.
import { InvalidArgumentError } from 'commander';

type Labels = Partial<Record<string, string>>;

const KEY = String.raw`([A-Za-z0-9][\w./-]{0,316})`;
const VALUE = String.raw`(?:[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?)?`;
const EXISTS = new RegExp(String.raw`^(!?) ?${KEY}$`);
const EQUALS = new RegExp(String.raw`^${KEY} ?(==?|!=) ?(${VALUE})$`);
const IN_SET = new RegExp(String.raw`^${KEY} (in|notin) ?\(([\w., -]*)\)$`);

function requirementsOf(selector: string): ((labels: Labels) => boolean)[] {
  const terms = selector.trim() ? selector.split(/,(?![^(]*\))/) : [];
  return terms.map((given) => {
    const term = given.trim().replace(/\s+/g, ' ');
    const [, not, present] = EXISTS.exec(term) ?? [];
    if (present) return (labels) => Object.hasOwn(labels, present) === !not;
    const [, key, operator, list = ''] = EQUALS.exec(term) ?? IN_SET.exec(term) ?? [];
    if (!key)
      throw new InvalidArgumentError(
        '(expected a selector such as team=payments,tier!=dev or "env in (prod,staging)")',
      );
    const values: unknown[] = list.split(',').map((value) => value.trim());
    return (labels) => values.includes(labels[key]) !== (operator === '!=' || operator === 'notin');
  });
}

/** A repeated `-l` narrows the `earlier` one. */
export function parseSelector(text: string, earlier: string | undefined): string {
  const selector = text.replace(/^=/, '').trim();
  requirementsOf(selector);
  return [earlier, selector].filter(Boolean).join();
}

export function matcherOf(selector = ''): (labels: Labels | null | undefined) => boolean {
  const requirements = requirementsOf(selector);
  return (labels) => requirements.every((isMet) => isMet(labels ?? {}));
}
