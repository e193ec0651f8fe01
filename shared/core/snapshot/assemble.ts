import { ownCondition, unsigned } from '../model/conditions.ts';
import type { DatabaseRef } from '../model/diagnosis.ts';
import { distinctEvents, isAbout, isStandIn } from '../model/kube-events.ts';
import type { KubeEvent, Metadata } from '../model/objects.ts';
import { hasEnded, isReady } from '../model/pods.ts';
import { objectsIn, type DatabaseObjects, type Snapshot } from '../model/snapshot.ts';
import { operatorNamed } from '../operators/operators.ts';
import { instant, SECOND } from '../text/time.ts';
import { kindOf, SUBJECTS } from './parts.ts';
import { fewOfEachDeployment, newest } from './select.ts';

export type Observation = Pick<
  Snapshot,
  'observedAt' | 'unread' | 'witnessed' | 'isThorough' | 'isSingleLook' | 'scrapes'
>;

const OPERATOR_PODS_KEPT = 3;
const BACKUP_RUNS_KEPT = 4;

/** A snapshot of the objects that really belong to this database, in a fixed order and as yet without logs. */
export function assemble(objects: DatabaseObjects, observation: Observation): Snapshot {
  const {
    resource: { kind },
    ownParts = {},
  } = operatorNamed(objects.operator);
  const own = objects.resource.metadata;
  const owned = <T extends { metadata: Metadata }>(all: T[]): T[] =>
    byName(all.filter((object) => !belongsToPredecessor(object.metadata, kind, own)));
  const members = {
    pods: owned(objects.pods),
    jobs: owned(objects.jobs),
    claims: owned(objects.claims),
    statefulSets: owned(objects.statefulSets),
    poolerPods: fewOfEachDeployment(byName(objects.poolerPods)),
    backupJobs: newest(byName(objects.backupJobs), BACKUP_RUNS_KEPT),
    backupPods: newest(byName(objects.backupPods), BACKUP_RUNS_KEPT),
  };

  const kept = { ...objects, ...members };
  const isRelevant = (event: KubeEvent): boolean =>
    isAbout(event, kind, own) ||
    SUBJECTS.some((part) =>
      objectsIn(kept, part).some(({ metadata }) => isAbout(event, kindOf(part).kind, metadata)),
    );
  const events = objects.events.filter(isRelevant);

  return {
    ...kept,
    quotas: byName(objects.quotas),
    events: distinctEvents([...events, ...recallRefusal({ ...kept, events })]),
    revisions: byName(objects.revisions),
    budgets: byName(objects.budgets),
    poolerDeployments: byName(objects.poolerDeployments),
    backupCronJobs: owned(objects.backupCronJobs),
    ...Object.fromEntries(
      Object.entries(ownParts).map(([part, ownPart]) => {
        const all = owned(objectsIn(objects, part));
        return [part, ownPart.select?.(all) ?? all];
      }),
    ),
    nodes: byName(objects.nodes),
    operatorPods: byName(objects.operatorPods)
      .sort((a, b) => Number(isReady(b)) - Number(isReady(a)) || Number(hasEnded(a)) - Number(hasEnded(b)))
      .slice(0, OPERATOR_PODS_KEPT),
    operatorDeployments: byName(objects.operatorDeployments),
    logs: [],
    ...observation,
  };
}

export function refOf({ operator, resource }: Pick<DatabaseObjects, 'operator' | 'resource'>): DatabaseRef {
  const { namespace, name, uid } = resource.metadata;
  return { operator, namespace, name, uid };
}

function byName<T extends { metadata: { name: string; uid: string } }>(all: T[]): T[] {
  return all.toSorted((a, b) =>
    `${a.metadata.name} ${a.metadata.uid}` < `${b.metadata.name} ${b.metadata.uid}` ? -1 : 1,
  );
}

/** A deleted database's objects linger until they are collected, under the same label as its successor's. */
function belongsToPredecessor(object: Metadata, resourceKind: string, resource: Metadata): boolean {
  const owner = object.ownerReferences?.find(({ kind }) => kind === resourceKind);
  return Boolean(owner?.uid) && owner?.uid !== resource.uid && !isStandIn(resource.uid);
}

/** Our condition is dated by an estimate of the API server's clock, in whole seconds. */
const CLOCK_TOLERANCE = 2 * SECOND;

/** Events expire. A refusal that our own condition quotes is put back, for the rules to judge like any other. */
function recallRefusal({ resource, jobs, events }: DatabaseObjects): KubeEvent[] {
  const condition = ownCondition(resource.status.conditions, 'Provisioning');
  if (condition?.status !== 'False') return [];
  const [, jobName, message] =
    / Event FailedCreate on Job\/(\S+): (.+)$/.exec(unsigned(condition.message ?? '')) ?? [];
  const job = jobs.find(({ metadata }) => metadata.name === jobName)?.metadata;
  if (!job || !message) return [];
  if (instant(job.creationTimestamp) > instant(condition.lastTransitionTime) + CLOCK_TOLERANCE) return [];
  if (events.some((event) => event.reason === 'FailedCreate' && isAbout(event, 'Job', job))) return [];
  return [
    {
      metadata: { namespace: job.namespace, uid: `recalled:${job.uid}` },
      involvedObject: { kind: 'Job', name: job.name, uid: job.uid },
      type: 'Warning',
      reason: 'FailedCreate',
      message,
      lastTimestamp: condition.lastTransitionTime,
    },
  ];
}
