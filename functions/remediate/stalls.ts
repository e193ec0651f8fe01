// Remembers where a Ready replica's replay stands. A position only ever rises, so the same one later proves a standstill.
import type { SiteRebuilds, Stall } from '../../shared/core/model/rebuild.ts';
import { dataClaimOf, positionsOf, type RebuildCandidate } from '../../shared/core/rebuild/candidate.ts';
import { DAY, MINUTE } from '../../shared/core/text/time.ts';
import { updateRebuilds, type RebuildTask } from './state.ts';

/** Once it has lasted, another guard may still hold it back for a while. */
const RETRY = 5 * MINUTE;
/** Keeps the stored item small. */
const MOST_KEPT = 50;

/** Stores the candidate's stall, or with none forgets the database's. */
export async function noteStall(
  task: RebuildTask,
  { stalls = [] }: SiteRebuilds,
  candidate?: RebuildCandidate,
): Promise<Stall | undefined> {
  const { database } = task;
  const known = stalls.find((each) => each.database.uid === database.uid);
  const stall = candidate && stallOf(candidate, task, known);
  if (task.dryRun || (!stall && !known)) return stall;
  await updateRebuilds(task, (state) => {
    const others = (state.stalls ?? []).filter(
      (each) => each.database.uid !== database.uid && each.checkAt > task.kube.now() - DAY,
    );
    return { ...state, stalls: [...others, ...(stall ? [stall] : [])].slice(-MOST_KEPT) };
  });
  return stall;
}

function stallOf(
  candidate: RebuildCandidate,
  { database }: RebuildTask,
  known: Stall | undefined,
): Stall | undefined {
  const { now } = candidate.database;
  const claim = dataClaimOf(candidate.instance)?.metadata.uid ?? '';
  const earlier = known?.claim === claim ? known : undefined;
  // A status that cannot be read does not show that replay has moved.
  const position = positionsOf(candidate).own?.replayed ?? earlier?.position;
  if (position === undefined) return undefined;
  const since = earlier?.position === position ? earlier.since : now;
  const end = since + candidate.settings.after;
  return { database, claim, position, since, checkAt: end > now ? end : now + RETRY };
}
