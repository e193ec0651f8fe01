// Whether a replica's volume may hold commits that the primary lacks. Only evidence that it holds none lets it go.
import type { Pod } from '../model/objects.ts';
import { conditionOf, createdAt } from '../model/pods.ts';
import { showsDivergence } from '../logs/divergence.ts';
import { instant, MINUTE } from '../text/time.ts';
import { dataClaimOf, logLinesOf, positionsOf, type RebuildCandidate } from './candidate.ts';

export const DISCARD_FLAG = '--discard-diverged-commits';

/** A former primary passes for ready until its probes fail or its node is missed, which can be after the promotion. */
const READINESS_LAG = MINUTE;

const OTHER_DATABASE = /system identifier differs|from different (?:database )?systems?|system ID mismatch/;

export function holdsOtherDatabase(candidate: RebuildCandidate): boolean {
  const { own, primary } = positionsOf(candidate);
  if (own?.systemId && primary?.systemId && own.systemId !== primary.systemId) return true;
  return logLinesOf(candidate).some((line) => OTHER_DATABASE.test(line));
}

export function uniqueDataObjection(candidate: RebuildCandidate): string | undefined {
  const { name } = candidate.instance;
  // The primary may be the wrong one of the two, so no flag gives this volume up.
  if (holdsOtherDatabase(candidate))
    return `${name} holds another database than the primary, so a person must decide which to keep`;
  const risk = candidate.discardsCommits ? undefined : riskOfUniqueData(candidate);
  return (
    risk &&
    `${name} may hold the only copy of some commits, since ${risk}. Save its volume; only a person can give it up, with pgwhy rebuild ${DISCARD_FLAG}`
  );
}

export function riskOfUniqueData(candidate: RebuildCandidate): string | undefined {
  const { cluster, instance, followedPromotion, settings } = candidate;
  const { currentPrimaryTimestamp, timelineID, instancesReportedState } = cluster.status;

  // A replica that cannot follow the new timeline stays ready, and a new claim can be bound to an old volume.
  if (logLinesOf(candidate).some(showsDivergence))
    return "its log shows that it has left the primary's history";
  const live = positionsOf(candidate);
  if (live.own?.timeline && live.primary?.timeline) {
    if (live.own.timeline !== live.primary.timeline)
      return `it is on timeline ${live.own.timeline} and the primary is on ${live.primary.timeline}`;
    return (live.own.written ?? Infinity) > (live.primary.written ?? 0)
      ? 'it has WAL that the primary has not'
      : undefined;
  }
  const own = instancesReportedState?.[instance.name]?.timeLineID;
  if (own && timelineID && own !== timelineID)
    return `it was last seen on timeline ${own} and the primary is on ${timelineID}`;

  if (!currentPrimaryTimestamp)
    return (timelineID ?? 1) > 1 ? 'the time of the last promotion is not known' : undefined;
  const promotedAt = instant(currentPrimaryTimestamp);
  const claim = dataClaimOf(instance);
  const hasFollowed =
    followedPromotion === promotedAt ||
    (claim !== undefined && createdAt(claim) > promotedAt) ||
    lastReadyAt(instance.pod, candidate) > promotedAt + Math.min(READINESS_LAG, settings.primaryStableFor);
  return hasFollowed ? undefined : 'nothing shows that it has followed the primary since the last promotion';
}

/** Zero if it may never have been ready: such a pod's Ready condition is dated too, by the kubelet's first report. */
function lastReadyAt(pod: Pod | undefined, { cluster, database }: RebuildCandidate): number {
  const ready = pod && conditionOf(pod, 'Ready');
  if (!ready) return 0;
  if (ready.status === 'True') return database.now;
  const changedAt = instant(ready.lastTransitionTime);
  const initialized = conditionOf(pod, 'Initialized');
  if (initialized)
    return initialized.status === 'True' && changedAt > instant(initialized.lastTransitionTime)
      ? changedAt
      : 0;
  return createdAt(pod) < instant(cluster.status.currentPrimaryTimestamp) ? changedAt : 0;
}
