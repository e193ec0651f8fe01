// When a trouble began. A candidate's own `since` starts its grace period, so it is often later: a restart of the
// container renews it, and so does the start of watching.
import { isReady, lastActiveAt, unreadySince } from '../model/pods.ts';
import { DAY, instant } from '../text/time.ts';
import type { Database } from './database.ts';
import type { Candidate } from './rule.ts';

/** Undefined where nothing tells. `unwatched` gives the database as it would look to someone who has just come. */
export function onsetOf(
  candidate: Candidate,
  database: Database,
  unwatched?: () => Database,
): number | undefined {
  const pod = candidate.instance?.pod;
  // A pod whose Ready condition lags behind its containers dates only its last recovery.
  if (pod && isReady(pod) && candidate.since === unreadySince(pod)) return undefined;
  const onset = ofInstance(candidate) ?? ofRule(candidate, database, unwatched);
  return onset ? Math.min(onset, database.now) : undefined;
}

function ofInstance({ instance, background, since }: Candidate): number | undefined {
  if (!instance || background) return undefined;
  const { pod, setup } = instance;
  if (pod) return isReady(pod) ? undefined : unreadySince(pod);
  const failures = (setup?.attempts ?? [])
    .filter(({ status }) => status.phase === 'Failed')
    .map(lastActiveAt);
  return failures.length > 0 && setup?.state !== 'complete'
    ? Math.min(since || Infinity, ...failures)
    : undefined;
}

function ofRule(
  { since, undated, check }: Candidate,
  { snapshot: { scrapes, witnessed }, now }: Database,
  unwatched?: () => Database,
): number | undefined {
  // Statistics show that something is so, and only a scrape before it shows since when.
  const { symptoms, isSingleLook } = scrapes ?? {};
  const symptom = symptoms?.find((each) => each.check === check);
  if (symptom && (isSingleLook || (symptom.isUndated && since >= symptom.since))) return undefined;
  const watchedSince = instant(witnessed.watchedSince);
  const onset = since === watchedSince ? unwatched?.().progressedAt : since;
  // An estimate is the last thing to happen that could have begun it. That says little once it is long ago.
  const wasSeen = watchedSince > 0 && since > watchedSince;
  return undated && !wasSeen && now - (onset ?? 0) > DAY ? undefined : onset;
}
