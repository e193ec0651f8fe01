// What must also hold before pgwhy gives up a replica that is Ready, with no person asking for it.
import type { Stall } from '../model/rebuild.ts';
import { MiB } from '../text/size.ts';
import { formatDuration } from '../text/time.ts';
import { positionsOf, type RebuildCandidate } from './candidate.ts';
import type { Guard } from './guards.ts';

export type StalledCandidate = RebuildCandidate & { stall?: Pick<Stall, 'position' | 'since'> };

/** The number of the segment that its WAL receiver was refused. */
function removedSegment({ trouble }: RebuildCandidate, size: number): number | undefined {
  const refusal =
    /^FATAL: could not receive data from WAL stream: .{0,20}requested WAL segment \w{8}(\w{8})(\w{8}) has already been removed/;
  const [, high, low = ''] = (trouble?.readyLog && refusal.exec(trouble.evidence[0]?.text ?? '')) ?? [];
  return high ? (parseInt(high, 16) * 2 ** 32) / size + parseInt(low, 16) : undefined;
}

function disagreement(candidate: RebuildCandidate): string | undefined {
  const { name } = candidate.instance;
  const size = (candidate.cluster.spec.bootstrap?.initdb?.walSegmentSize ?? 16) * MiB;
  const segment = removedSegment(candidate, size);
  if (segment === undefined)
    return `${name} is ready, and its WAL receiver does not say that it needs removed WAL`;
  const { own, primary } = positionsOf(candidate);
  if (own?.replayed === undefined || !primary?.followers)
    return `${name} is ready, and its status or the primary's could not be read`;
  // A record can begin in one segment and end in the next.
  const gap = segment - Math.floor(own.replayed / size);
  return gap === 0 || gap === 1 ? undefined : `${name} does not stand at the segment that its log asks for`;
}

export const STALL_GUARDS: Guard<StalledCandidate>[] = [
  ['log-and-status', 'Its log and its live status agree that it needs removed WAL', disagreement],
  [
    'stood-still',
    'Its replay has stood still',
    (candidate) => {
      const { stall, settings, database } = candidate;
      if (!stall || stall.position !== positionsOf(candidate).own?.replayed)
        return 'its replay is not seen to stand still';
      const until = stall.since + settings.after;
      return (
        database.now < until && {
          text: `its replay has not yet stood still for ${formatDuration(settings.after)}`,
          until,
        }
      );
    },
  ],
  [
    'no-archive',
    'No archive can supply the segment',
    ({ cluster: { spec }, database }) =>
      // An archive that does not answer now may have it all the same.
      (Boolean(spec.backup?.barmanObjectStore ?? spec.plugins?.length) || database.isStandby) &&
      'an archive may still supply the segment, so only a person may give the replica up',
  ],
];
