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
import { eventsFor, readLedger, tell, updateLedger, type Visit } from './ledger.ts';

/** A process that was held up for longer than this no longer knows what it read. */
const FRESH_FOR = 20 * SECOND;

export async function pursue(visit: Visit): Promise<void> {
  const { kube, database, settings } = visit;
  const ledger = await readLedger(visit);
  const active = ledger.rebuilds.find((each) => isActive(each) && each.database.uid === database.uid);
  let inspection: Inspection | undefined;
  try {
    inspection = visit.isUnwatched ? undefined : await inspect(kube, database, settings);
  } catch (error) {
    // Otherwise a right that was taken away for good would leave it under way for ever.
    if (active && hasStatus(error, 403) && kube.now() >= active.until)
      await save(
        visit,
        active,
        end(active, 'failed', `it cannot be followed (${error.message})`, kube.now()),
      );
    throw error;
  }
  if (!inspection) {
    const why = `its database is ${visit.isUnwatched ? 'no longer watched' : 'gone'}`;
    await withdraw(visit, why).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
    });
    if (active) await save(visit, active, end(active, 'withdrawn', why, kube.now()));
    return;
  }

  const context = contextOf(inspection.snapshot, settings);
  const rebuild = active ?? (await begin(visit, ledger, context));
  const step = rebuild && advance(rebuild, context);
  if (step) await save(visit, rebuild, step);
  const vouchedFor = step?.rebuild.asking?.pod;
  if (inspection.snapshot.pods.some((pod) => isMarked(pod) && pod.metadata.uid !== vouchedFor))
    await withdraw(
      visit,
      step?.rebuild.abandoned ?? (step ? 'it may not stand any longer' : 'no rebuild is under way'),
      vouchedFor,
    );
  else if (step?.ask) await ask(visit, step.rebuild, step.ask, inspection);
  // Whoever asks for another meanwhile is told so.
  if (active) await begin(visit, ledger, context);
}

/** Fails if another process has moved the rebuild on, so that nothing is done on a stale state. */
function save(visit: Visit, from: Rebuild, { rebuild, news }: Step): Promise<void> {
  return updateLedger(visit, (ledger) => {
    const stored = ledger.rebuilds.find(({ id }) => id === from.id);
    if (!stored || gistOf(stored) !== gistOf(from))
      throw new Error('another process is at work on this rebuild');
    return {
      ...ledger,
      rebuilds: ledger.rebuilds.map((each) => (each === stored ? rebuild : each)),
      outbox: [...ledger.outbox, ...eventsFor(visit, rebuild.id, news)],
    };
  });
}

function gistOf({ phase, asks, asking, abandoned }: Rebuild): string {
  return [phase, asks, asking?.pod, asking?.isWritten, abandoned].join();
}

async function ask(
  visit: Visit,
  rebuild: Rebuild,
  { metadata }: Pod,
  { snapshot, versions }: Inspection,
): Promise<void> {
  const { kube, database, settings } = visit;
  // The patch's precondition covers the pod. The Cluster, which names the primary, can only be read last.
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
  if (isWritten) await save(visit, rebuild, written(rebuild));
}

/** Removes our annotation from each of the database's pods but `spared`. It needs neither the store nor the bus to do so. */
export async function withdraw(visit: Visit, why: string, spared?: string): Promise<void> {
  if (visit.dryRun) return;
  const events: BusEvent[] = [];
  for (const pod of await listMarked(visit.kube, PODS, ANNOTATIONS.marker, visit.database)) {
    const { uid = '', name = '', annotations } = pod.metadata ?? {};
    if (uid === spared || !(await withdrawFrom(visit.kube, pod))) continue;
    const marker = annotations?.[ANNOTATIONS.marker] ?? '';
    const text = `Removed ${ANNOTATIONS.unrecoverable} from ${name}: ${why}.`;
    const id = /^[0-9a-f]{16}/.exec(marker)?.[0] ?? stableId(marker);
    events.push(...eventsFor(visit, id, [{ stage: 'unasked', text, key: `${uid} ${marker}` }]));
  }
  if (events.length === 0) return;
  await updateLedger(visit, (ledger) => ({ ...ledger, outbox: [...ledger.outbox, ...events] })).catch(() =>
    tell(visit, events),
  );
}
