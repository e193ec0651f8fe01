import { certificate, leaderless, network } from './signatures/cluster.ts';
import { data, failedRestore, failedSteps, missingWal } from './signatures/data.ts';
import { diskFull, host, killed } from './signatures/host.ts';
import { missingReference, settings, unfinished } from './signatures/settings.ts';
import { type Doing, SETTING_UP, type Signature } from './signatures/signature.ts';
import { plugin, store, storeAtStart } from './signatures/store.ts';
import { isLastWord } from './weight.ts';

export type { Doing, Signature };

const only = (during: Doing[], rows: Signature[]): Signature[] => rows.map((row) => ({ ...row, during }));

/** Causes come before what they bring about: a full disk also fails a restore. The first row that matches wins. */
export const signatures: Signature[] = [
  // WAL that cannot be archived is what fills a disk.
  ...only(['archive'], [...store, missingReference, plugin, diskFull]),
  ...host,
  ...data,
  ...settings,
  ...only(SETTING_UP, store),
  ...missingWal,
  ...storeAtStart,
  ...failedRestore,
  ...unfinished,
  certificate,
  killed,
  network,
  { ...plugin, circumstantial: true },
  ...failedSteps,
  ...leaderless,
];

export function matches({ pattern, unless }: Signature, line: string): boolean {
  return pattern.test(line) && !unless?.test(line);
}

const patterns = [
  ...new Set(signatures.flatMap(({ pattern, beside }) => (beside ? [pattern, beside] : pattern))),
];

/** Whether the line can bear on what `recognise` finds, whatever the container was doing. */
export function isRelevant(line: string): boolean {
  return isLastWord(line) || patterns.some((pattern) => pattern.test(line));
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

/** `excerpt` is redacted, with the most telling line last. */
export function recognise(excerpt: string[], during: Doing): Recognition | undefined {
  const lines = excerpt.filter((line) => !line.startsWith(OVERCOME));
  const lastWord = lines.findLast(isLastWord);
  for (const signature of signatures) {
    if (!(signature.during?.includes(during) ?? during !== 'archive')) continue;
    const line = lines.findLast((text) => matches(signature, text));
    if (!line) continue;
    const { beside, circumstantial, vague } = signature;
    const companion = beside ? lines.findLast((text) => beside.test(text)) : line;
    if (!companion) continue;
    if (circumstantial && lastWord && lastWord !== line && !beside?.test(lastWord)) continue;
    return { signature, line: (vague && lines.at(-1)) || line, grounds: [companion, line] };
  }
  return undefined;
}
