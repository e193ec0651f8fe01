// From when a number counts as trouble. docs/metrics.md gives the reason for each default.
import * as z from 'zod';
import { duration } from '../model/duration.ts';
import { THRESHOLDS_ANNOTATION } from '../model/annotations.ts';
import type { Scrapes } from '../model/scrapes.ts';
import type { Database } from '../diagnosis/database.ts';
import { parseQuantity } from '../diagnosis/quota/quantity.ts';

const PERCENT_HINT = 'expected a number from 1 to 100';
const percent = z.number(PERCENT_HINT).min(1, PERCENT_HINT).max(100, PERCENT_HINT);

const SIZE_HINT = 'expected a size such as 512Mi or 2Gi';
const size = z
  .string(SIZE_HINT)
  .regex(/^[1-9]\d{0,8}[MGT]i?$/, SIZE_HINT)
  .transform((text) => Number((parseQuantity(text) ?? 0n) / 1000n));

export const thresholds = z.strictObject({
  volumePercent: percent.default(80),
  fullWithin: duration.prefault('4h'),
  slotPercent: percent.default(25),
  connectionsPercent: percent.default(90),
  wraparoundPercent: percent.default(50),
  lag: duration.prefault('1m'),
  lagSize: size.prefault('1Gi'),
});
export type Thresholds = z.infer<typeof thresholds>;

const isThreshold = (key: string): key is keyof Thresholds => Object.hasOwn(thresholds.shape, key);

/** A database's annotation overrides its Namespace's, and that the configuration. A faulty entry changes nothing. */
export function thresholdsFor(
  { snapshot, ref }: Database,
  configured: Thresholds,
): { thresholds: Thresholds; faults: Scrapes['unread'] } {
  const faults: Scrapes['unread'] = [];
  let own = configured;
  for (const { metadata } of [...snapshot.namespaces, snapshot.resource]) {
    const kind = metadata === snapshot.resource.metadata ? ref.kind : 'Namespace';
    const source = `Annotation ${THRESHOLDS_ANNOTATION} of ${kind}/${metadata.name}`;
    const entries = (metadata.annotations?.[THRESHOLDS_ANNOTATION] ?? '').replace(/ ?[=:] ?/g, '=');
    for (const entry of entries.split(/[,; ]+/).filter(Boolean)) {
      const [key = '', text = ''] = entry.split('=');
      const value = key.endsWith('Percent') ? Number(text.replace(/%$/, '')) : text;
      const parsed = isThreshold(key) ? thresholds.shape[key].safeParse(value) : undefined;
      const hint = `expected NAME=VALUE, where NAME is one of ${Object.keys(thresholds.shape).join(', ')}`;
      if (parsed?.success) own = { ...own, [key]: parsed.data };
      else faults.push({ source, reason: `${entry}: ${parsed?.error.issues[0]?.message ?? hint}` });
    }
  }
  return { thresholds: own, faults: faults.slice(0, 3) };
}
