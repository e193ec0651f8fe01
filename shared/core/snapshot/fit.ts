// EventBridge bills by 64 KB, and a database with many instances or a noisy failure can exceed that.
import type { Pod } from '../model/objects.ts';
import { createdAt, isReady } from '../model/pods.ts';
import { objectsIn, type Part, type Snapshot } from '../model/snapshot.ts';
import { operatorNamed, OPERATORS } from '../operators/operators.ts';
import { isOptional, PARTS } from './parts.ts';

/** Leaves room for the envelope. */
export const SNAPSHOT_BYTES = 62_000;

const FEW_EDITS = 4;

const drop =
  (part: Part) =>
  (snapshot: Snapshot): Snapshot => ({
    ...snapshot,
    [part]: [],
    unread: { ...snapshot.unread, [part]: 'they were too large to send' },
  });

function withoutDetail(pod: Pod): Pod {
  const conditions = pod.status.conditions?.filter(({ type }) => type === 'Ready');
  return {
    metadata: pod.metadata,
    spec: { containers: [] },
    status: { phase: pod.status.phase, conditions },
  };
}

/** Least missed first. What goes whole is marked unread, so that it is not taken for absent. */
const cuts: [name: string, cut: (snapshot: Snapshot) => Snapshot][] = [
  [
    'earlier attempts',
    (snapshot) => {
      const failed = snapshot.pods.filter(
        ({ metadata, status }) => status.phase === 'Failed' && metadata.ownerReferences?.[0]?.kind === 'Job',
      );
      const earlier = new Set(failed.toSorted((a, b) => createdAt(b) - createdAt(a)).slice(2));
      return { ...snapshot, pods: snapshot.pods.filter((pod) => !earlier.has(pod)) };
    },
  ],
  [
    'details of ready pods',
    (snapshot) => ({
      ...snapshot,
      pods: snapshot.pods.map((pod) => (isReady(pod) ? withoutDetail(pod) : pod)),
      poolerPods: snapshot.poolerPods.map((pod) => (isReady(pod) ? withoutDetail(pod) : pod)),
    }),
  ],
  [
    'edits',
    ({ resource, witnessed, ...rest }) => ({
      ...rest,
      resource: { ...resource, edits: resource.edits?.slice(0, 1) },
      witnessed: { ...witnessed, edits: witnessed.edits?.slice(0, FEW_EDITS) },
    }),
  ],
  [
    'older revisions',
    (snapshot) => ({
      ...snapshot,
      revisions: snapshot.revisions.toSorted((a, b) => b.revision - a.revision).slice(0, 3),
    }),
  ],
  [
    'older Events',
    (snapshot) => ({
      ...snapshot,
      events: snapshot.events.filter(({ reason }, index) => index < 8 || reason === 'FailedCreate'),
    }),
  ],
  ['logs of later instances', (snapshot) => ({ ...snapshot, logs: snapshot.logs.slice(0, 2) })],
  ...[
    ...PARTS.filter(isOptional).reverse(),
    'operatorPods',
    'operatorDeployments',
    'revisions',
    'nodes',
    'quotas',
    'events',
    ...OPERATORS.flatMap(({ ownParts = {} }) => Object.keys(ownParts).reverse()).filter(
      (part) => !isOptional(part),
    ),
    'statefulSets',
    'claims',
    'jobs',
    'pods',
  ].map((part): (typeof cuts)[number] => [part, drop(part)]),
  [
    'status lists',
    (snapshot) => ({
      ...snapshot,
      logs: [],
      resource: operatorNamed(snapshot.operator).shrink?.(snapshot.resource) ?? snapshot.resource,
    }),
  ],
];

export function fit(snapshot: Snapshot): Snapshot {
  let fitted: Snapshot = { ...snapshot, resource: { ...snapshot.resource, settings: undefined } };
  for (const [name, cut] of cuts) {
    if (Buffer.byteLength(JSON.stringify(fitted)) <= SNAPSHOT_BYTES) break;
    if (isOptional(name) && objectsIn(fitted, name).length === 0) continue;
    if (name === 'edits' && !fitted.resource.edits && !fitted.witnessed.edits) continue;
    fitted = { ...cut(fitted), trimmed: [...(fitted.trimmed ?? []), name] };
  }
  return fitted;
}
