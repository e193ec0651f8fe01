import { isStandIn } from '../../model/kube-events.ts';
import type { Claim, Job, Metadata, Pod } from '../../model/objects.ts';
import { conditionOf, createdAt, isReady } from '../../model/pods.ts';
import type { Instance, Setup } from '../../diagnosis/database.ts';
import type { Purpose } from '../../logs/signatures/signature.ts';
import { instant } from '../../text/time.ts';
import { isFenced } from './intent.ts';
import type { CnpgSnapshot } from './schemas.ts';

const purposes = new Map<string, Purpose>([
  ['import', 'import'],
  ['full-recovery', 'restore'],
  ['snapshot-recovery', 'restore'],
  ['pgbasebackup', 'clone'],
  ['join', 'clone'],
  ['major-upgrade', 'upgrade'],
]);

/** Other workloads can carry the cluster's label: poolers, and clients that a network policy selects by it. */
export function instancePods(snapshot: CnpgSnapshot): Pod[] {
  return snapshot.pods.filter(({ metadata: { labels, name } }) =>
    labels?.['cnpg.io/podRole']
      ? labels['cnpg.io/podRole'] === 'instance'
      : instanceOf(snapshot, name) === name && !labels?.['cnpg.io/jobRole'],
  );
}

/** Every instance that has a pod, a claim or a Job. `awaited` is left for the caller to fill. */
export function findInstances(snapshot: CnpgSnapshot, primary: string | undefined): Instance[] {
  const pods = instancePods(snapshot);
  const setups = snapshot.jobs.flatMap((job) => setupOf(job, snapshot.pods) ?? []);
  const nameOf = ({ metadata }: { metadata: Metadata }): string | undefined =>
    instanceOf(snapshot, metadata.name);
  // `kubectl cnpg destroy --keep-pvc` leaves a detached claim, which is no instance's.
  const claims = snapshot.claims.filter(
    ({ metadata }) =>
      !metadata.deletionTimestamp && metadata.annotations?.['cnpg.io/pvcStatus'] !== 'detached',
  );
  const names = new Set([
    ...pods.map(({ metadata }) => metadata.name),
    ...[...claims, ...setups.map(({ job }) => job)].flatMap((object) => nameOf(object) ?? []),
  ]);

  const podsByName = new Map(pods.toReversed().map((pod) => [pod.metadata.name, pod]));
  return [...names].sort().map((name) => {
    const ownClaims = claims.filter((claim) => nameOf(claim) === name);
    const setup = setups
      .filter(({ job }) => nameOf(job) === name)
      .sort((a, b) => createdAt(a.job) - createdAt(b.job))
      .at(-1);
    const pod = podsByName.get(name);
    return {
      name,
      isPrimary: primary ? name === primary : names.size === 1,
      ready: isReady(pod),
      preparing: isBootstrapping(pod),
      behindSince: behindSince(snapshot, name),
      fenced: isFenced(snapshot.resource, name),
      isNew: setup
        ? setup.state !== 'complete' && setup.purpose !== 'upgrade'
        : ownClaims.some(isInitializing) && pod?.status.phase !== 'Running',
      pod,
      setup,
      claims: ownClaims,
      unfinishedClaims: ownClaims.filter(isInitializing),
      awaited: [],
    };
  });
}

function behindSince({ resource: { status } }: CnpgSnapshot, name: string): number | undefined {
  const own = status.instancesReportedState?.[name]?.timeLineID;
  const isBehind = own && status.timelineID && own < status.timelineID;
  return (isBehind && instant(status.currentPrimaryTimestamp)) || undefined;
}

/** Pods, claims and Jobs are all named `<cluster>-<serial>`, with or without a suffix. */
function instanceOf({ resource }: CnpgSnapshot, objectName: string): string | undefined {
  const prefix = `${resource.metadata.name}-`;
  const serial = objectName.startsWith(prefix)
    ? /^\d+(?=-|$)/.exec(objectName.slice(prefix.length))?.[0]
    : undefined;
  return serial && prefix + serial;
}

/** Operators after 1.30 prepare the data in an init container instead of a Job. */
function isBootstrapping(pod: Pod | undefined): boolean {
  const containers = pod?.status.initContainerStatuses ?? [];
  return containers.some(({ name, state }) => name === 'bootstrap-instance' && state?.running);
}

function isInitializing(claim: Claim): boolean {
  return claim.metadata.annotations?.['cnpg.io/pvcStatus'] === 'initializing';
}

function setupOf(job: Job, pods: Pod[]): Setup | undefined {
  // Operator 1.23 labels only the pod template.
  const role =
    job.metadata.labels?.['cnpg.io/jobRole'] ?? job.spec.template.metadata?.labels?.['cnpg.io/jobRole'];
  if (!role || job.metadata.deletionTimestamp) return undefined;
  const { containers } = job.spec.template.spec;
  return {
    job,
    purpose: purposes.get(role) ?? 'create',
    state: stateOf(job),
    container: (containers.find(({ name }) => name === role) ?? containers[0])?.name ?? role,
    attempts: pods.filter((pod) => isAttemptOf(pod, job)).sort((a, b) => createdAt(a) - createdAt(b)),
  };
}

function stateOf(job: Job): Setup['state'] {
  const holds = (type: string): boolean => conditionOf(job, type)?.status === 'True';
  // FailureTarget is the same verdict, given while the last pod is still stopping.
  if (holds('Failed') || holds('FailureTarget')) return 'failed';
  return holds('Complete') || job.status.succeeded ? 'complete' : 'unfinished';
}

function isAttemptOf({ metadata }: Pod, job: Job): boolean {
  const owner = metadata.ownerReferences?.find(({ kind }) => kind === 'Job');
  if (owner?.uid && !isStandIn(job.metadata.uid)) return owner.uid === job.metadata.uid;
  return (owner?.name ?? metadata.labels?.['job-name']) === job.metadata.name;
}
