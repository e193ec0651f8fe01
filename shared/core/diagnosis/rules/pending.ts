// Why a pod that exists has not started.
import { gist, lastSeen } from '../../model/kube-events.ts';
import type { KubeEvent, Pod } from '../../model/objects.ts';
import {
  conditionOf,
  containersOf,
  createdAt,
  lastActiveAt,
  specOf,
  unreadySince,
} from '../../model/pods.ts';
import { recognise } from '../../logs/recognise.ts';
import { instant } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database } from '../database.ts';
import { eventsAbout, startingPod } from '../evidence.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { InstanceRule, RuleResult } from '../rule.ts';
import { pullImage } from '../steps/image.ts';
import { findNode, findVolume } from '../steps/placement.ts';
import { afterEditing, afterRefusal, step } from '../steps/spec.ts';
import { describe, quote, refTo, subject } from '../wording.ts';
import { drainLimit } from './nodes.ts';

/** A cordon, or the taint of an autoscaler that is taking a node away. */
const BEING_DRAINED =
  /node\(s\) were unschedulable|node\.kubernetes\.io\/unschedulable|karpenter\.sh\/disrupt|ToBeDeletedByClusterAutoscaler/;

export const claimUnbound: InstanceRule = (instance, database) => {
  if (instance.ready) return undefined;
  const pod = startingPod(instance);
  const scheduling = pod && conditionOf(pod, 'PodScheduled');
  for (const claim of instance.claims.filter(({ status }) => status.phase === 'Pending')) {
    const [event] = [
      ...eventsAbout(database, 'PersistentVolumeClaim', claim, 'ProvisioningFailed', 'FailedBinding'),
      ...eventsAbout(database, 'PersistentVolumeClaim', claim, 'ExternalProvisioning'),
    ];
    const waitsForIt =
      scheduling?.status === 'False' &&
      /unbound immediate|available persistent volumes|VolumeBinding/.test(scheduling.message ?? '');
    const evidence = [
      ...(event ? [quote(event)] : []),
      ...(pod && waitsForIt
        ? [{ source: `Condition PodScheduled of Pod/${pod.metadata.name}`, text: scheduling.message ?? '' }]
        : []),
    ];
    // With neither, the claim is only waiting for its first consumer, and the cause lies with the pod.
    if (evidence.length === 0) continue;
    const { name } = claim.metadata;
    const storageClass = claim.spec.storageClassName;
    return {
      cause: 'PVCProvisioningFailed',
      object: refTo('PersistentVolumeClaim', claim),
      what: `claim ${name} gets no volume${storageClass ? ` from storage class ${storageClass}` : ' and has no storage class'}`,
      evidence,
      fix: findVolume(claim, evidence[0]?.text ?? '', instance, database),
      // Provisioning may not begin until a pod needs the volume.
      since: Math.max(createdAt(claim), pod && !instance.setup?.job.status.failed ? createdAt(pod) : 0),
      provisioning: true,
      explains: ['Unschedulable'],
    };
  }
  return undefined;
};

export const unschedulable: InstanceRule = (instance, database) => {
  const pod = startingPod(instance);
  if (!pod || pod.spec.nodeName) return undefined;
  const condition = conditionOf(pod, 'PodScheduled');
  const [event] = eventsAbout(database, 'Pod', pod, 'FailedScheduling');
  if (condition ? condition.status !== 'False' : !event) return undefined;
  // A repeated scheduler Event keeps its first message; the condition has the current one.
  const evidence =
    event && !condition?.message
      ? quote(event)
      : {
          source: `Condition PodScheduled of Pod/${pod.metadata.name}`,
          text: condition?.message ?? condition?.reason ?? '',
        };
  const { steps, editsSpec } = findNode(evidence.text, database);
  const lacksMore = instance.setup && instance.awaited.length > 0;
  return {
    cause: 'Unschedulable',
    object: refTo('Pod', pod),
    what: `no node can take pod ${pod.metadata.name}`,
    evidence: [evidence],
    fix: [
      ...steps,
      ...(lacksMore ? afterRefusal(instance, database) : editsSpec ? afterEditing(instance, database) : []),
    ],
    since: instant(condition?.lastTransitionTime ?? pod.metadata.creationTimestamp),
    stepLimit: drainLimit(instance, database, BEING_DRAINED.test(evidence.text)),
    provisioning: true,
  };
};

/** For a pod that ran before, the trouble starts when it stopped being ready. */
function waitingSince(pod: Pod): number {
  return Math.max(unreadySince(pod), instant(conditionOf(pod, 'PodScheduled')?.lastTransitionTime));
}

const PULL_FAILURES =
  /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull|ImageInspectError|RegistryUnavailable|SignatureValidationFailed)$/;
const NO_SUCH_IMAGE =
  /not found|manifest unknown|no matching manifest|no match for platform|invalid reference|is not present with pull policy/i;

export const imageNotPulled: InstanceRule = (instance, database) => {
  const pod = startingPod(instance);
  const container =
    pod && containersOf(pod).find(({ state }) => PULL_FAILURES.test(state?.waiting?.reason ?? ''));
  if (!pod || !container) return undefined;
  const image = specOf(pod, container.name)?.image ?? `of container ${container.name}`;
  // While it backs off, the container's own state may not say why the pull failed.
  const event = eventsAbout(database, 'Pod', pod, 'Failed').find(({ message }) =>
    message.includes(`Failed to pull image "${image}"`),
  );
  const { reason, message } = container.state?.waiting ?? {};
  const evidence = event
    ? quote(event)
    : { source: `Container ${container.name} of Pod/${pod.metadata.name}`, text: message ?? reason ?? '' };
  return {
    cause: 'ImagePullFailed',
    object: refTo('Pod', pod),
    what: `${subject(instance, database)} needs image ${image}, which cannot be pulled`,
    evidence: [evidence],
    fix: pullImage(container.name, evidence.text, instance, database),
    since: waitingSince(pod),
    grace: NO_SUCH_IMAGE.test(evidence.text) ? 0 : undefined,
    provisioning: true,
  };
};

/** The kubelet cannot put the container together: most often a Secret or ConfigMap is missing. */
export const containerNotCreated: InstanceRule = (instance, database) => {
  const pod = startingPod(instance);
  const container =
    pod &&
    containersOf(pod).find(({ state }) =>
      /^CreateContainer(Config)?Error$/.test(state?.waiting?.reason ?? ''),
    );
  if (!pod || !container) return undefined;
  const text = container.state?.waiting?.message ?? '';
  const evidence = [{ source: `Container ${container.name} of Pod/${pod.metadata.name}`, text }];
  const missing = missingReference(text, pod, database);
  if (missing) return { ...missing, evidence, grace: 0 };
  const known = recognise([text], 'run', database.logs)?.signature;
  return (
    known && {
      cause: known.cause,
      object: refTo('Pod', pod),
      what: `${subject(instance, database)} ${known.meaning}`,
      evidence,
      fix: [
        ...adviceFor({ ...known, line: text }, instance, database),
        describe(database, 'pod', pod.metadata.name, 'See what the kubelet refuses.'),
      ],
      since: waitingSince(pod),
      provisioning: true,
    }
  );
};

export const volumeNotMounted: InstanceRule = (instance, database) => {
  const pod = startingPod(instance);
  // Once anything has run in the pod, its volumes were mounted and older Events are history.
  const hasRun =
    pod &&
    containersOf(pod).some(
      ({ state, lastState }) => state?.running ?? state?.terminated ?? lastState?.terminated,
    );
  if (
    !pod ||
    hasRun ||
    pod.status.phase !== 'Pending' ||
    conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True'
  )
    return undefined;
  const isOvercome = (failure: KubeEvent): boolean =>
    eventsAbout(
      database,
      'Pod',
      pod,
      'Pulling',
      'Pulled',
      ...(failure.reason === 'FailedAttachVolume' ? ['SuccessfulAttachVolume'] : []),
    ).some((step) => lastSeen(step) > lastSeen(failure));
  const events = eventsAbout(
    database,
    'Pod',
    pod,
    'FailedMount',
    'FailedAttachVolume',
    'FailedMapVolume',
  ).filter((failure) => !isOvercome(failure));
  const isSpecific = (event: KubeEvent): boolean =>
    !event.message.includes('Unable to attach or mount volumes');
  const event = events.find(isSpecific) ?? events[0];
  if (!event || lastSeen(event) < lastActiveAt(pod)) return undefined;
  return {
    cause: 'VolumeMountFailed',
    object: refTo('Pod', pod),
    what: `pod ${pod.metadata.name} cannot mount a volume`,
    fix: [
      step(
        'change',
        "Get the storage driver working on the pod's node, and free the volume from any other node that holds it. The kubelet keeps trying; delete no volume.",
      ),
      describe(database, 'pod', pod.metadata.name, 'See all that the kubelet reports.'),
    ],
    since: waitingSince(pod),
    provisioning: true,
    ...missingReference(gist(event), pod, database),
    evidence: [quote(event)],
  };
};

function missingReference(
  message: string,
  pod: Pod,
  database: Database,
): Omit<RuleResult, 'evidence'> | undefined {
  const refusal = recogniseRefusal(message, database);
  if (refusal?.cause !== 'MissingReference') return undefined;
  return {
    cause: 'MissingReference',
    object: refTo('Pod', pod),
    what: `pod ${pod.metadata.name} is held up, because ${refusal.because}`,
    fix: refusal.fix,
    since: waitingSince(pod),
    provisioning: true,
  };
}
