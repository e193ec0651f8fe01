// A claim that asks for more than its volume has, and does not get it.
import type { Evidence, Fix } from '../../model/diagnosis.ts';
import { name as objectName, type ObservedCondition } from '../../model/fields.ts';
import { lastSeen } from '../../model/kube-events.ts';
import type { Claim } from '../../model/objects.ts';
import { conditionOf, createdAt } from '../../model/pods.ts';
import { instant, latest, MINUTE } from '../../text/time.ts';
import type { Database, Instance } from '../database.ts';
import { eventsAbout } from '../evidence.ts';
import { parseQuantity } from '../quota/quantity.ts';
import type { DatabaseRule, RuleResult } from '../rule.ts';
import { step } from '../steps/spec.ts';
import { describe, kubectl, quote, refTo } from '../wording.ts';

const KIND = 'PersistentVolumeClaim';
/** With no sign of a failure, a cloud's disk may just be slow to grow. */
const SLOW_RESIZE = 25 * MINUTE;
/** A kubelet looks at its mounted volumes every minute or two. */
const SLOW_KUBELET = 5 * MINUTE;
/** What a driver says that can grow a volume only while nothing uses it. */
const ONLY_OFFLINE =
  /offline|in use|while (?:it is )?(?:attached|mounted)|(?:currently|is) (?:attached|published)|online (?:expansion|resiz)/i;

export const isLarger = (a?: string, b?: string): boolean => {
  const [first, second] = [parseQuantity(a), parseQuantity(b)];
  return first !== undefined && second !== undefined && first > second;
};

/** The furthest step of a resize that the claim's conditions show. */
export function resizeCondition(claim: Claim): ObservedCondition | undefined {
  return ['NodeResizeError', 'ControllerResizeError', 'FileSystemResizePending', 'Resizing']
    .map((type) => conditionOf(claim, type))
    .find((condition) => condition?.status === 'True');
}

export function quoteCondition({ metadata }: Claim, { type, message }: ObservedCondition): Evidence {
  return { source: `Condition ${type} of ${KIND}/${metadata.name}`, text: message || type };
}

export function allowExpansion({ spec }: Pick<Claim, 'spec'>): Fix {
  const storageClass = objectName.safeParse(spec.storageClassName).data;
  return step(
    'change',
    `Allow expansion in ${storageClass ? `storage class ${storageClass}` : "the claim's storage class"}, provided that its driver can grow a volume.`,
    `kubectl patch storageclass ${storageClass ?? "'<STORAGE_CLASS>'"} --type=merge -p '{"allowVolumeExpansion":true}'`,
  );
}

export const resizeStuck: DatabaseRule = (database) => {
  const results = database.instances
    .toSorted((a, b) => Number(a.isPrimary) - Number(b.isPrimary))
    .flatMap((instance) => instance.claims.flatMap((claim) => notGrown(claim, instance, database) ?? []));
  return results.find(({ allowance }) => !allowance) ?? results[0];
};

function notGrown(claim: Claim, instance: Instance, database: Database): RuleResult | undefined {
  const { metadata, spec, status } = claim;
  const [asked, has] = [spec.resources?.requests?.storage, status.capacity?.storage];
  const condition = resizeCondition(claim);
  const waitsForNode = condition?.type === 'FileSystemResizePending';
  // A file system grows when it is next mounted, and a pod that does not start is a finding of its own.
  if (!isLarger(asked, has) || (waitsForNode && instance.pod?.status.phase !== 'Running')) return undefined;

  const [event] = [
    ...eventsAbout(
      database,
      KIND,
      claim,
      'FileSystemResizeFailed',
      ...(waitsForNode ? [] : ['VolumeResizeFailed']),
    ),
    ...(instance.pod && waitsForNode
      ? eventsAbout(database, 'Pod', instance.pod, 'FileSystemResizeFailed', 'VolumeResizeFailed')
      : []),
  ].filter((each) => lastSeen(each) >= instant(condition?.lastTransitionTime) - SLOW_RESIZE);
  const [request] = eventsAbout(database, KIND, claim, 'ExternalExpanding');
  const state = status.allocatedResourceStatuses?.storage ?? '';
  const hasFailed = Boolean(event) || /Error$|Failed|Infeasible/.test(`${state} ${condition?.type ?? ''}`);
  const evidence = [
    ...(event ? [quote(event)] : []),
    ...(condition ? [quoteCondition(claim, condition)] : request ? [quote(request)] : []),
    {
      source: `Status of ${KIND}/${metadata.name}`,
      text: `${asked ?? ''} requested, and a capacity of ${has ?? ''}${state && ` (${state})`}`,
    },
  ];
  const needsRestart = (waitsForNode && !hasFailed) || evidence.some(({ text }) => ONLY_OFFLINE.test(text));
  const began = [event?.firstTimestamp, condition?.lastTransitionTime, request?.lastTimestamp].find(Boolean);
  return {
    cause: 'ResizeStuck',
    object: refTo(KIND, claim),
    what: `claim ${metadata.name} does not grow from ${has ?? ''} to ${asked ?? ''}`,
    evidence,
    fix: [
      needsRestart
        ? remount(instance, database)
        : step(
            'change',
            hasFailed
              ? 'Remove the obstacle that the storage driver names, such as a quota or a full pool. Kubernetes keeps trying.'
              : 'Get the resizer of the storage driver running. If the driver has none, move the data to a storage class that can grow volumes.',
          ),
      describe(database, 'pvc', metadata.name, 'See how far the resize has come.'),
    ],
    since: instant(began) || Math.max(createdAt(claim), latest(database.snapshot.resource.editedAt)),
    undated: true,
    allowance: hasFailed ? 0 : waitsForNode ? SLOW_KUBELET : SLOW_RESIZE,
    background: true,
  };
}

function remount({ name, isPrimary }: Instance, database: Database): Fix {
  const cost = !isPrimary
    ? ''
    : database.wanted > 1
      ? ' It is the primary, so a replica takes over.'
      : ` ${database.name} is down meanwhile.`;
  return step(
    'disruptive',
    `Restart ${name}: this storage finishes a resize only when the volume is mounted again.${cost}`,
    kubectl(database, `delete pod ${name}`),
  );
}
