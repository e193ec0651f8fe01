// Chooses the lines of a log that explain a failure.
import type { LogDialect } from './dialect.ts';
import type { LogLine } from './parse.ts';
import { isRelevant, matches, recognise } from './recognise.ts';
import { SETTING_UP, type Step } from './signatures/signature.ts';
import { isFatal } from './weight.ts';

const EVERYTHING: Step[] = ['archive', ...SETTING_UP, 'run'];

export function explanation(lines: LogLine[], dialect: LogDialect): string[] {
  const texts = [...new Set(lines.map(({ text }) => text).reverse())]
    .reverse()
    .filter((text) => isRelevant(text, dialect));
  const [state] = dialect.states.flatMap((row) => texts.findLast((text) => matches(row, text)) ?? []);
  const likeliest = likeliestExplanation(lines);
  const kept = new Set([
    state,
    ...EVERYTHING.flatMap((step) => recognise(texts, step, dialect)?.grounds ?? []),
  ]);
  const others = texts.filter((text) => kept.has(text) && text !== likeliest);
  return likeliest ? [...others, likeliest] : others;
}

function likeliestExplanation(lines: LogLine[]): string | undefined {
  const line =
    lines.findLast(({ text }) => isFatal(text)) ??
    // A crash brings on other errors, in every process that it takes down.
    lines.findLast(({ text }) => /^LOG: .{1,80} was terminated by signal/.test(text)) ??
    lines.findLast(({ weight }) => weight === 'error') ??
    lines.findLast(({ weight }) => weight === 'warning') ??
    lines.findLast(({ weight }) => weight === 'aftermath');
  return line?.text;
}
