// Saved objects as a source of snapshots.
import { Catalog } from '../../forwarder/catalog.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { standInUid } from '../../shared/core/model/kube-events.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import type { EvidenceReader } from '../../shared/core/examine.ts';
import { linesAbout, operatorErrors, type OperatorErrors } from '../../shared/core/logs/operator.ts';
import { operatorNamed, OPERATORS } from '../../shared/core/operators/operators.ts';
import { assemble } from '../../shared/core/snapshot/assemble.ts';
import { latest, timestamp } from '../../shared/core/text/time.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { SnapshotSource } from '../report.ts';
import { collectAll, collectRest, NOT_SAVED, unreadIn } from './gaps.ts';
import { asCoreEvent, guessKind, slotsOf } from './kinds.ts';
import { savedLog, savedOperatorLog } from './logs.ts';
import { readSaved, type Saved } from './read.ts';
import { savedReply } from './replies.ts';
import { replayed } from './snapshot.ts';
import { newestTime } from './times.ts';

export async function savedSource(
  paths: string[],
  at: number | undefined,
  { operators: settings, postgresMetrics }: Config,
): Promise<SnapshotSource> {
  const saved = await readSaved(paths);
  const objects = saved.objects.map(({ source, object }) => ({
    source,
    object: { ...object, kind: object.kind || guessKind(object) },
  }));
  const known = objects.flatMap(({ source, object }) => {
    return slotsOf(object).map((slot) => ({
      source,
      slot,
      object: identified(slot === 'events' ? asCoreEvent(object) : object, slot),
    }));
  });

  let reading = '';
  const catalog = new Catalog(settings, {
    rejected(error) {
      throw new UserError(`${reading}: ${error.message}`);
    },
  });
  // Of two copies of an object, the later version is put last. Events follow the objects that they are about.
  const rank = ({ slot, object }: (typeof known)[number]): number =>
    (slot === 'events' ? 2 ** 52 : 0) + (Number(object.metadata?.resourceVersion) || 0);
  for (const { source, slot, object } of known.toSorted((a, b) => rank(a) - rank(b))) {
    reading = source;
    catalog.put(slot, object);
  }

  const databases = catalog.databases().flatMap(([key]) => catalog.objectsOf(key)?.objects ?? []);
  if (databases.length + saved.snapshots.length === 0) {
    const [first, ...others] = OPERATORS.map(({ resource }) => resource.noun);
    throw new UserError(
      `no ${first ?? ''} in ${paths.join(', ').replace(/^-$/, 'standard input')}, and no ${others.join(' or ')}; save one with: ${collectAll(OPERATORS[0]?.name ?? '', 'NAMESPACE')}`,
    );
  }
  const savedAt = latest(...saved.snapshots.map((snapshot) => snapshot.observedAt));
  const observedAt = timestamp(
    at ?? (Math.max(newestTime(known.map(({ object }) => object)), savedAt) || Date.now()),
  );
  const collected = new Set(known.map(({ slot, object }) => `${slot}/${object.metadata?.namespace ?? ''}`));

  return {
    observedAt,
    isDated: databases.length === 0,
    snapshots: [
      ...databases.map((objects) =>
        assemble(objects, {
          observedAt,
          unread: unreadIn(objects, collected),
          witnessed: {},
          isThorough: true,
          isSingleLook: true,
        }),
      ),
      ...saved.snapshots.map((snapshot) => replayed(snapshot, at)),
    ],
    reader: {
      ...savedReader(saved),
      instances:
        postgresMetrics.source === 'off'
          ? undefined
          : { fetch: savedReply(saved.replies), thresholds: postgresMetrics.thresholds },
    },
    objects,
    problems: saved.problems,
    collect: collectRest,
  };
}

function savedReader({ logs, snapshots }: Saved): EvidenceReader {
  // A saved snapshot holds what was kept of its logs.
  const savedOf = ({ resource }: Snapshot): Snapshot | undefined =>
    snapshots.find((each) => each.resource === resource);
  const byOperator = new Map<string, Promise<OperatorErrors | undefined>>();
  async function errorsOf(operator: string): Promise<OperatorErrors | undefined> {
    const log = await savedOperatorLog(logs);
    return log === undefined ? undefined : operatorErrors(log, operatorNamed(operator).ownLog);
  }
  return {
    logs: async (queries, snapshot) =>
      savedOf(snapshot)?.logs ??
      Promise.all(queries.map((query) => savedLog(logs, query, snapshot.resource.metadata.namespace))),
    async operatorLog(snapshot) {
      const kept = savedOf(snapshot)?.operatorLog;
      if (kept) return kept;
      const { operator } = snapshot;
      const reading = byOperator.get(operator) ?? errorsOf(operator);
      byOperator.set(operator, reading);
      const errors = await reading;
      return errors
        ? { lines: linesAbout(errors, snapshot, operatorNamed(operator).ownLog) }
        : { lines: [], unread: NOT_SAVED };
    },
  };
}

/** People strip UIDs and namespaces before they share a dump. */
function identified(object: RawObject, slot: string): RawObject {
  const namespace = object.metadata?.namespace ?? 'default';
  // Each pod is also offered as an operator's pod. That copy needs its own UID, or it would replace the database's.
  const given = slot === 'operatorPods' ? undefined : object.metadata?.uid;
  const uid =
    given ??
    standInUid(slot === 'resource' ? (object.kind ?? '') : slot, namespace, object.metadata?.name ?? '');
  return { ...object, metadata: { ...object.metadata, namespace, uid } };
}
