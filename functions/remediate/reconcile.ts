// Takes a database's rebuild one step further. This is the only code that puts the operator's annotation on a pod.
import { stableId, type BusEvent } from '../../shared/core/model/events.ts';
import type { Pod } from '../../shared/core/model/objects.ts';
import { isActive, type Rebuild } from '../../shared/core/model/rebuild.ts';
import { annotate, listMarked, withdrawFrom } from '../../shared/platform/kube/annotations.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import { inspect, readCluster, type Inspection } from '../../shared/platform/kube/inspect.ts';
import { PODS } from '../../shared/platform/kube/sources.ts';
import { ANNOTATIONS } from '../../shared/core/operators/cnpg/annotations.ts';
import { contextOf } from '../../shared/core/rebuild/candidate.ts';
import { isMarked } from '../../shared/core/rebuild/consent.ts';
import { advance, end, written, type Step } from '../../shared/core/rebuild/progress.ts';
import { instant, SECOND, timestamp } from '../../shared/core/text/time.ts';
import { begin } from './begin.ts';
import { noteStall } from './stalls.ts';
import { eventsFor, readRebuilds, report, updateRebuilds, type RebuildTask } from './state.ts';

/** An inspection older than this is too stale to act on. */
const FRESH_FOR = 20 * SECOND;

export async function reconcileRebuild(task: RebuildTask): Promise<void> {
  const { kube, database, settings } = task;
  const state = await readRebuilds(task);
  const active = state.rebuilds.find((each) => isActive(each) && each.database.uid === database.uid);
  let inspection: Inspection | undefined;
  try {
    inspection = task.isUnwatched ? undefined : await inspect(kube, database, settings);
  } catch (error) {
    // Otherwise a revoked permission would leave the rebuild active for ever.
    if (active && hasStatus(error, 403) && kube.now() >= active.until)
      await save(task, active, end(active, 'failed', `it cannot be followed (${error.message})`, kube.now()));
    throw error;
  }
  if (!inspection) {
    const why = `its database is ${task.isUnwatched ? 'no longer watched' : 'gone'}`;
    await withdraw(task, why).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    if (active) await save(task, active, end(active, 'withdrawn', why, kube.now()));
    await noteStall(task, state);
    return;
  }

  const context = contextOf(inspection.snapshot, settings);
  const rebuild = active ?? (await begin(task, state, context));
  const step = rebuild && advance(rebuild, context);
  if (step) await save(task, rebuild, step);
  const expectedPod = step?.rebuild.asking?.pod;
  if (inspection.snapshot.pods.some((pod) => isMarked(pod) && pod.metadata.uid !== expectedPod))
    await withdraw(
      task,
      step?.rebuild.abandoned ?? (step ? 'it may not stand any longer' : 'no rebuild is under way'),
      expectedPod,
    );
  else if (step?.ask) await ask(task, step.rebuild, step.ask, inspection);
  // Refuses any other request that was made while this rebuild is active.
  if (active) await begin(task, state, context);
}

/** Fails if another process has moved the rebuild on, so that nothing is done on a stale state. */
function save(task: RebuildTask, from: Rebuild, { rebuild, news }: Step): Promise<void> {
  return updateRebuilds(task, (state) => {
    const stored = state.rebuilds.find(({ id }) => id === from.id);
    if (!stored || gistOf(stored) !== gistOf(from))
      throw new Error('another process is at work on this rebuild');
    return {
      ...state,
      rebuilds: state.rebuilds.map((each) => (each === stored ? rebuild : each)),
      outbox: [...state.outbox, ...eventsFor(task, rebuild.id, news)],
    };
  });
}

function gistOf({ phase, asks, asking, abandoned }: Rebuild): string {
  return [phase, asks, asking?.pod, asking?.isWritten, abandoned].join();
}

async function ask(
  task: RebuildTask,
  rebuild: Rebuild,
  { metadata }: Pod,
  { snapshot, versions }: Inspection,
): Promise<void> {
  const { kube, database, settings } = task;
  // The patch's precondition covers only the pod, so reread the Cluster last in case the primary has changed.
  const resource = await readCluster(kube, database);
  const stillHolds = resource && advance(rebuild, contextOf({ ...snapshot, resource }, settings)).ask;
  if (!stillHolds || kube.now() - instant(snapshot.observedAt) > FRESH_FOR) return;

  const { namespace, name, uid } = metadata;
  const isWritten = await annotate(
    kube,
    { resource: PODS, namespace, name },
    { uid, resourceVersion: versions.get(uid) ?? '' },
    {
      [ANNOTATIONS.unrecoverable]: 'true',
      [ANNOTATIONS.marker]: `${rebuild.id} until ${timestamp(rebuild.asking?.until ?? 0)}`,
    },
  );
  if (isWritten) await save(task, rebuild, written(rebuild));
}

/** Removes our annotation from the database's pods, except `exceptUid`. It works even if the store and the bus are down. */
export async function withdraw(task: RebuildTask, why: string, exceptUid?: string): Promise<void> {
  if (task.dryRun) return;
  const events: BusEvent[] = [];
  for (const pod of await listMarked(task.kube, PODS, ANNOTATIONS.marker, task.database)) {
    const { uid = '', name = '', annotations } = pod.metadata ?? {};
    if (uid === exceptUid || !(await withdrawFrom(task.kube, pod))) continue;
    const marker = annotations?.[ANNOTATIONS.marker] ?? '';
    const text = `Removed ${ANNOTATIONS.unrecoverable} from ${name}: ${why}.`;
    const id = /^[0-9a-f]{16}/.exec(marker)?.[0] ?? stableId(marker);
    events.push(...eventsFor(task, id, [{ stage: 'unasked', text, key: `${uid} ${marker}` }]));
  }
  if (events.length === 0) return;
  await updateRebuilds(task, (state) => ({ ...state, outbox: [...state.outbox, ...events] })).catch(() =>
    report(task, events),
  );
}
