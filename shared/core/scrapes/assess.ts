// From one survey and what the earlier ones showed to the symptoms that stand. Only these reach a snapshot.
import { scrapes, type Scrapes, type Symptom } from '../model/scrapes.ts';
import { graceOf, type Grace } from '../diagnosis/run-rules.ts';
import type { Check, Failure, Look, Trend } from './check.ts';
import { connections, usageOf, wraparound } from './checks/limits.ts';
import { behindOf, commits, endOf, isDelayed, replica, source } from './checks/replication.ts';
import { retainedIn, slots, volume, withSize } from './checks/storage.ts';
import type { Survey } from './survey.ts';
import type { ScrapeTarget } from './target.ts';

type Standing = Symptom & Pick<Failure, 'subject' | 'candidates' | 'level'>;

export interface Memory extends Pick<Scrapes, 'checked' | 'readAt' | 'unread'> {
  symptoms: Standing[];
  /**
   * Not yet raised, and hidden by a read that failed. Their grace periods go on if the next scrape shows them, or an
   * instance that is too loaded to answer every time would never be reported.
   */
  missed: Standing[];
  trend: Trend;
}

export const NO_MEMORY: Memory = { symptoms: [], missed: [], checked: [], unread: [], trend: {} };

const CHECKS: [string, Check][] = Object.entries({
  commits,
  source,
  slots,
  'volume/data': volume('data'),
  'volume/wal': volume('wal'),
  connections,
  wraparound,
});
const unknown: Check = () => 'unknown';

/** When its grace period ends. */
export function dueAtOf({ sign, since }: Symptom, grace: Grace): number {
  return since + graceOf(sign.cause, grace);
}

/** A scrape from after its grace period has shown it. */
export function isRaised(symptom: Symptom, grace: Grace): boolean {
  return symptom.seenAt >= dueAtOf(symptom, grace);
}

export function assess(
  memory: Memory,
  target: ScrapeTarget,
  { samples, unread }: Survey,
  { now, grace }: { now: number; grace: Grace },
): Memory {
  const pod = target.primary?.name ?? '';
  const primary = samples.get(pod);
  const isReady = (name: string): boolean => target.replicas.some((each) => each.name === name);
  const checks = [
    ...CHECKS,
    ...target.instances.flatMap((name): [string, Check][] =>
      name === pod ? [] : [[`replica/${name}`, isReady(name) ? replica(name) : unknown]],
    ),
  ];

  const symptoms: Standing[] = [];
  const missed: Standing[] = [];
  const checked: string[] = [];
  for (const [key, check] of checks) {
    const last = memory.symptoms.find((each) => each.check === key);
    const earlier = last ?? memory.missed.find((each) => each.check === key);
    const raised = earlier && isRaised(earlier, grace) ? earlier : undefined;
    const wasChecked = memory.checked.includes(key);
    const verdict = primary
      ? check({ target, now, primary, samples, trend: memory.trend, isRaised: raised !== undefined })
      : 'unknown';
    // What was undated may uphold a finding from before a restart, which an unknown must not end.
    const upheld = verdict === 'unknown' && !raised && earlier?.isUndated;
    if ((verdict !== 'unknown' || wasChecked) && !upheld) checked.push(key);
    if (verdict === 'unknown' && raised) symptoms.push(raised);
    else if (verdict === 'unknown' && last && unread.length > 0 && check !== unknown) missed.push(last);
    else if (typeof verdict === 'object') {
      const fresh = { check: key, pod, since: now, seenAt: now, isUndated: !wasChecked || undefined };
      symptoms.push(
        continued({ ...fresh, ...verdict, pod: verdict.pod ?? pod }, earlier, raised !== undefined),
      );
    }
  }
  return {
    symptoms,
    missed,
    checked: checked.join() === memory.checked.join() ? memory.checked : checked,
    readAt: primary ? now : memory.readAt,
    unread: [...unread, ...target.faults],
    trend: primary ? trendAfter({ target, now, primary, samples, trend: memory.trend }) : memory.trend,
  };
}

/** Once it is raised its numbers stand still, so that a finding is reworded only when they have moved far. */
function continued(fresh: Standing, earlier: Standing | undefined, wasRaised: boolean): Standing {
  // A replica that reconnects and is still far behind has not recovered.
  if (!earlier || (earlier.sign.cause !== fresh.sign.cause && !wasRaised)) return fresh;
  const isSame =
    earlier.sign.cause === fresh.sign.cause &&
    ((earlier.pod === fresh.pod && earlier.subject === fresh.subject) ||
      fresh.candidates?.includes(earlier.subject)) &&
    Math.abs(earlier.level - fresh.level) < 1;
  const { since, isUndated } = earlier;
  return wasRaised && isSame ? { ...earlier, seenAt: fresh.seenAt } : { ...fresh, since, isUndated };
}

function awaitedAfter(look: Omit<Look, 'isRaised'>): Trend['awaited'] {
  const { primary, samples, trend, now } = look;
  let awaited = trend.awaited;
  for (const [name, own] of samples) {
    const position = own === primary ? own.written : endOf(primary);
    if (!isDelayed(own, look) || own.replayed === undefined || position === undefined) continue;
    if (own.replayed < (awaited?.[name]?.position ?? 0)) continue;
    awaited = { ...awaited, [name]: position > own.replayed ? { position, since: now } : undefined };
  }
  return awaited;
}

function trendAfter(look: Omit<Look, 'isRaised'>): Trend {
  const { primary, target, trend, now } = look;
  const written = endOf(primary);
  const gaps = target.replicas.map(({ name }) => [name, behindOf(name, look)] as const);
  const wasLevel = trend.wasLevel && written === trend.written;
  return {
    at: now,
    written,
    wasLevel: gaps.every(([name, gap]) =>
      gap === 0 ? !look.samples.get(name)?.isPaused : gap === undefined && wasLevel,
    ),
    behind: gaps.some(([, gap]) => gap) ? Object.fromEntries(gaps) : undefined,
    awaited: awaitedAfter(look),
    retained: retainedIn(primary),
    sizes: withSize(trend.sizes, primary, now),
    usage: usageOf(primary, now) ?? trend.usage,
  };
}

/** Parsing redacts the text that came from the instances, and drops what only a later scrape needs. */
export function forSnapshot({ symptoms, checked, readAt, unread }: Memory): Scrapes {
  return {
    symptoms: symptoms.map((each) => scrapes.shape.symptoms.element.parse(each)),
    checked,
    readAt,
    unread,
  };
}
