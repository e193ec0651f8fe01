// Saved objects as a source of snapshots.
import { Catalog } from '../../forwarder/catalog.ts';
import { UserError } from '../../shared/contracts/errors.ts';
import { part, type Picture, type Unread } from '../../shared/contracts/snapshot.ts';
import { adapters } from '../../shared/operators/registry.ts';
import { assemble } from '../../shared/snapshot/assemble.ts';
import { standInUid } from '../../shared/snapshot/events.ts';
import type { RawObject, Slot } from '../../shared/snapshot/trim.ts';
import { timestamp } from '../../shared/text/time.ts';
import type { SnapshotSource } from '../examine.ts';
import { asCoreEvent, slotOf } from './kinds.ts';
import { savedLog } from './logs.ts';
import { readSaved } from './read.ts';

export async function savedSource(paths: string[], at: number | undefined): Promise<SnapshotSource> {
  const saved = await readSaved(paths);
  const known = saved.objects.flatMap(({ source, object }) => {
    const slot = slotOf(object);
    return slot
      ? [{ source, slot, object: identified(slot === 'events' ? asCoreEvent(object) : object, slot) }]
      : [];
  });

  let reading = '';
  const catalog = new Catalog('cnpg', {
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

  const pictures = catalog.databases().flatMap(([key]) => catalog.picture(key)?.picture ?? []);
  if (pictures.length === 0) {
    throw new UserError(
      `no CloudNativePG Cluster in ${paths.join(', ').replace(/^-$/, 'standard input')}; save one with: ${collectCommand('NAMESPACE')}`,
    );
  }
  const observedAt = timestamp(at ?? (newestTime(known.map(({ object }) => object)) || Date.now()));
  const collected = new Set(known.map(({ slot, object }) => `${slot}/${object.metadata?.namespace ?? ''}`));
  return {
    observedAt,
    snapshots: pictures.map((picture) =>
      assemble(picture, { observedAt, unread: unreadIn(picture, collected), witnessed: {} }),
    ),
    readLog: (_, request) => savedLog(saved.logs, request),
  };
}

export function collectCommand(namespace: string): string {
  return `kubectl -n ${namespace} get clusters.postgresql.cnpg.io,pods,jobs,pvc,resourcequotas,events -o yaml`;
}

/** People strip UIDs and namespaces before they share a dump. */
function identified(object: RawObject, slot: Slot): RawObject {
  const namespace = object.metadata?.namespace ?? 'default';
  const uid = object.metadata?.uid ?? standInUid(slot, namespace, object.metadata?.name ?? '');
  return { ...object, metadata: { ...object.metadata, namespace, uid } };
}

/** A kind that is not in the dump is unknown, unless the database's own counts show that there are none. */
function unreadIn(picture: Picture, collected: Set<string>): Unread {
  const { namespace } = picture.resource.metadata;
  const missing = part.options.filter((slot) => {
    const isThere =
      slot === 'quotas' || slot === 'events'
        ? collected.has(`${slot}/${namespace}`)
        : picture[slot].length > 0;
    return !isThere && !adapters[picture.operator].showsNone(slot, picture);
  });
  return Object.fromEntries(missing.map((slot) => [slot, 'they are not in the input']));
}

/** Fields that record what has happened. Deadlines and expiry dates lie in the future, and are left out. */
const PAST =
  /^(?:creationTimestamp|lastTransitionTime|lastTimestamp|eventTime|lastObservedTime|startedAt|finishedAt|startTime|completionTime|(?:current|target)PrimaryTimestamp)$/;

function newestTime(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  return Object.entries(value).reduce<number>(
    (newest, [key, child]) =>
      Math.max(
        newest,
        typeof child === 'string' && PAST.test(key) ? Date.parse(child) || 0 : newestTime(child),
      ),
    0,
  );
}
