// Finds the signature that explains a log.
import type { LogDialect } from './dialect.ts';
import { STARTING, type Signature, type Step } from './signatures/signature.ts';
import { isFatal } from './weight.ts';

export function matches({ pattern, unless }: Signature, line: string): boolean {
  return pattern.test(line) && !unless?.test(line);
}

/** Whether the line can bear on what `recognise` finds, whatever the container was doing. */
export function isRelevant(line: string, { patterns }: LogDialect): boolean {
  return isFatal(line) || patterns.some((pattern) => pattern.test(line));
}

export interface Recognition {
  signature: Signature;
  /** The line to quote. */
  line: string;
  /** The lines without which this would not have been recognised. */
  grounds: string[];
}

/** Marks a line that is kept although the log goes on to show a recovery. It explains no failure. */
export const OVERCOME = '(before a recovery) ';

/** `excerpt` is redacted, with the likeliest explanation last. */
export function recognise(
  excerpt: string[],
  during: Step,
  { signatures }: Pick<LogDialect, 'signatures'>,
): Recognition | undefined {
  const lines = excerpt.filter((line) => !line.startsWith(OVERCOME));
  const fatal = lines.findLast(isFatal);
  for (const signature of signatures) {
    if (!(signature.during ?? STARTING).includes(during)) continue;
    const line = lines.findLast((text) => matches(signature, text));
    if (!line) continue;
    const { beside, circumstantial, vague } = signature;
    const companion = beside ? lines.findLast((text) => beside.test(text)) : line;
    if (!companion) continue;
    if (circumstantial && fatal && fatal !== line && !beside?.test(fatal)) continue;
    return { signature, line: (vague && lines.at(-1)) || line, grounds: [companion, line] };
  }
  return undefined;
}
