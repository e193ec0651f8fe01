// Chooses the lines of a log that explain a failure.
import type { LogDialect } from './dialect.ts';
import type { LogLine } from './parse.ts';
import { isRelevant, matches, recognise } from './recognise.ts';
import { STEPS } from './signatures/signature.ts';
import { directness, isFatal, isSameError, namesFailedStep, weigh } from './weight.ts';

/** Besides the likeliest one. */
const FURTHER_ERRORS = 2;
/** How many lines before PostgreSQL gives up it may have said why. */
const LEAD_UP = 3;

/** In the log's order, but with the likeliest explanation last. */
export function explanation(lines: LogLine[], dialect: LogDialect): string[] {
  const all = [...new Set(lines.map(({ text }) => text).reverse())].reverse();
  const texts = all.filter((text) => isRelevant(text, dialect));
  const [state] = dialect.states.flatMap((row) => texts.findLast((text) => matches(row, text)) ?? []);
  const [likeliest, ...further] = tellingLines(lines);
  const signatures = dialect.signatures.filter((row) => texts.some((text) => matches(row, text)));
  const kept = new Set([
    state,
    ...further,
    ...STEPS.flatMap((step) => recognise(texts, step, { signatures })?.grounds ?? []),
  ]);
  const others = all.filter((text) => kept.has(text) && text !== likeliest);
  return likeliest ? [...others, likeliest] : others;
}

/** What may explain a failure that no signature knows, the likeliest first. */
function tellingLines(lines: LogLine[]): string[] {
  const errors = lines.filter(({ weight }) => weight === 'error').reverse();
  const likeliest =
    lines.findLast(({ text }) => isFatal(text)) ??
    // A crash brings on other errors, in every process that it takes down.
    lines.findLast(({ text }) => /^LOG: .{1,80} was terminated by signal/.test(text)) ??
    upgradeVerdict(lines) ??
    errors.find(({ text }) => directness(text) === 'program') ??
    errors[0] ??
    lines.findLast(({ weight }) => weight === 'warning') ??
    lines.findLast(({ weight }) => weight === 'aftermath');
  if (!likeliest) return [];

  const at = lines.lastIndexOf(likeliest);
  const leadUp = lines
    .slice(Math.max(0, at - LEAD_UP), isFatal(likeliest.text) ? at : 0)
    .filter(({ text }) => /^(?:LOG|WARNING): /.test(text) && weigh(text) === 'error');
  // pg_restore goes on after an error, and its first is the reason for the rest.
  const first = lines.find(({ text }) => text.startsWith('pg_restore: error: '));
  const warning = lines.findLast(({ weight }) => weight === 'warning');
  const caller = lines.slice(at + 1).find(({ text }) => namesFailedStep(text));
  const further = distinct([likeliest, ...leadUp, first, ...errors, warning]).slice(0, 1 + FURTHER_ERRORS);
  return [...further, ...(caller ? [caller.text] : [])];
}

function distinct(lines: (LogLine | undefined)[]): string[] {
  const texts: string[] = [];
  for (const line of lines) {
    if (line && texts.length <= FURTHER_ERRORS && !texts.some((text) => isSameError(text, line.text)))
      texts.push(line.text);
  }
  return texts;
}

/** pg_upgrade marks no line as an error. Its reason is the paragraph between its last check and its last words. */
function upgradeVerdict(lines: LogLine[]): LogLine | undefined {
  const end = lines.findLastIndex(({ text }) => text === 'Failure, exiting');
  if (end < 0) return undefined;
  const check = lines
    .slice(0, end)
    .findLastIndex(({ text }) => /(?:^| )(?:ok|fatal|\*failure\*)$|^-{5}/.test(text));
  if (check < 0) return lines[end - 1];
  const verdict = lines.slice(check + 1, end);
  return verdict.find(({ text }) => directness(text) !== 'aftermath') ?? verdict[0];
}
