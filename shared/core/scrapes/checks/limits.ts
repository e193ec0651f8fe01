// PostgreSQL's two hard limits: connections, and the age of transaction IDs.
import type { SignOf } from '../../model/scrapes.ts';
import { MINUTE } from '../../text/time.ts';
import { fraction, largest, type Check, type Trend } from '../check.ts';
import type { Sample } from '../sample.ts';
import type { Thresholds } from '../thresholds.ts';

const HOLDERS_KEPT = 3;

export function usageOf({ sessions, connectionLimit: limit }: Sample, at: number): Trend['usage'] {
  if (!sessions || !limit) return undefined;
  const holders = sessions.toSorted((a, b) => b.count - a.count).slice(0, HOLDERS_KEPT);
  return { at, used: sessions.reduce((sum, { count }) => sum + count, 0), limit, holders };
}

export const connections: Check = (look) => {
  const { primary, target, trend, now } = look;
  const { refusal } = primary;
  const usage = usageOf(primary, now) ?? (refusal ? trend.usage : undefined);
  if (!refusal && !usage) return 'unknown';
  if (
    usage &&
    !refusal &&
    usage.used < usage.limit * fraction(target.thresholds.connectionsPercent, 10, look)
  )
    return 'passed';
  // A server at its limit refuses the exporter only now and then, which is no news.
  return { sign: { cause: 'ConnectionsExhausted', refusal, usage }, subject: '', level: 0 };
};

/** PostgreSQL stops assigning IDs a few million short of this age. */
export const ID_LIMIT = 2 ** 31;
const LONG_TRANSACTION = 10 * MINUTE;

type Oldest = Pick<SignOf<'WraparoundRisk'>, 'database' | 'counter' | 'age'>;

/** The oldest age that is past the threshold. Autovacuum is not late before it has been told to begin. */
export function tooOld(sample: Sample, { wraparoundPercent }: Thresholds, margin = 0): Oldest | undefined {
  const ages = (sample.databases ?? []).flatMap(({ name: database, xidAge = 0, mxidAge = 0 }): Oldest[] => [
    { database, counter: 'transaction', age: xidAge },
    { database, counter: 'multixact', age: mxidAge },
  ]);
  const thresholdOf = ({ counter }: Oldest): number =>
    Math.max(
      (ID_LIMIT * wraparoundPercent) / 100,
      Math.min(1.1 * (sample.freezeAges?.[counter] ?? 0), 0.95 * ID_LIMIT),
    );
  return largest(
    ages.filter((each) => each.age >= thresholdOf(each) * (1 - margin)),
    ({ age }) => age,
  );
}

export const wraparound: Check = ({ primary, target, isRaised }) => {
  // A replica cluster's ages are those of its source, and only a vacuum there lowers them.
  if (target.isStandby) return 'passed';
  if (!primary.databases) return 'unknown';
  const oldest = tooOld(primary, target.thresholds, isRaised ? 0.1 : 0);
  if (!oldest) return 'passed';
  const isOfTransactions = oldest.counter === 'transaction';
  const slot = isOfTransactions
    ? largest(
        (primary.slots ?? []).filter(({ holdsXmin, isActive }) => holdsXmin && !isActive),
        ({ retained }) => retained,
      )
    : undefined;
  const standby = primary.senders?.find(
    ({ xminAge = 0 }) => isOfTransactions && xminAge > oldest.age / 2,
  )?.name;
  const others = (primary.sessions ?? []).filter(({ application }) => application !== 'vacuumdb');
  const longest = largest(others, ({ oldestTransaction }) => oldestTransaction);
  const transaction = (longest?.oldestTransaction ?? 0) >= LONG_TRANSACTION ? longest : undefined;
  return {
    sign: { cause: 'WraparoundRisk', ...oldest, slot, standby, transaction },
    subject: [oldest.counter, slot?.name, standby].join(),
    level: -Math.log2(Math.max(1 - oldest.age / ID_LIMIT, 0.001)),
  };
};
