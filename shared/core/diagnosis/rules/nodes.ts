// Instances whose node is lost, or has evicted them.
import type { Evidence } from '../../model/diagnosis.ts';
import { lastSeen } from '../../model/kube-events.ts';
import type { KubeNode, Pod } from '../../model/objects.ts';
import { conditionOf, hasEnded, lastActiveAt, unreadySince } from '../../model/pods.ts';
import { HOUR, instant, MINUTE } from '../../text/time.ts';
import type { Database, Instance } from '../database.ts';
import { eventsAbout, startingPod } from '../evidence.ts';
import type { InstanceRule, RuleResult } from '../rule.ts';
import { lostCopy } from '../steps/lost-data.ts';
import { changeSpec, step } from '../steps/spec.ts';
import { kubectl, quote, refTo } from '../wording.ts';

const DRAIN_LIMIT = 15 * MINUTE;
const NODE_NAME = /^[a-z0-9][a-z0-9.-]{0,252}$/;
const MAINTENANCE_LIMIT = 2 * HOUR;

/** How long an instance may wait for a node that someone is working on. Undefined means as for any other wait. */
export function drainLimit(instance: Instance, database: Database, isCordoned: boolean): number | undefined {
  if (instance.isNew) return undefined;
  if (database.nodeMaintenance) return instance.isPrimary ? DRAIN_LIMIT : MAINTENANCE_LIMIT;
  return isCordoned && !instance.isPrimary ? DRAIN_LIMIT : undefined;
}

function nodeNamed({ snapshot }: Database, name: string): KubeNode | undefined {
  return snapshot.nodes.find(({ metadata }) => metadata.name === name);
}

/** What the Node object shows: that it is not ready, or does not exist. */
function nodeTrouble(database: Database, name: string): { evidence: Evidence; since: number } | undefined {
  const node = nodeNamed(database, name);
  if (!node && database.snapshot.unread.nodes) return undefined;
  if (!node) return { evidence: { source: `Node/${name}`, text: 'does not exist' }, since: 0 };
  const ready = conditionOf(node, 'Ready');
  if (!ready || ready.status === 'True') return undefined;
  return {
    evidence: {
      source: `Condition Ready of Node/${name}`,
      text: `${ready.status}: ${ready.message ?? ready.reason ?? ''}`,
    },
    since: instant(ready.lastTransitionTime),
  };
}

/** What the pod says of its node, for those who may not read nodes. */
function signsOnPod(pod: Pod, database: Database): Evidence | undefined {
  const { name } = pod.metadata;
  const { reason, message } = pod.status;
  if (/^(?:NodeLost|NodeShutdown|Shutdown|Terminated)$/.test(reason ?? ''))
    return { source: `Status of Pod/${name}`, text: message ?? reason ?? '' };
  const disruption = conditionOf(pod, 'DisruptionTarget');
  if (disruption?.status === 'True' && /^DeletionBy(?:TaintManager|PodGC)$/.test(disruption.reason ?? ''))
    return { source: `Condition DisruptionTarget of Pod/${name}`, text: disruption.message ?? '' };
  const [event] = eventsAbout(database, 'Pod', pod, 'NodeNotReady');
  // A kubelet that is back reports on its containers again. Until then they keep their last state.
  const isUnattended =
    conditionOf(pod, 'Ready')?.status !== 'True' &&
    (pod.status.containerStatuses ?? []).every(({ ready }) => ready);
  return event && isUnattended && lastSeen(event) >= unreadySince(pod) - MINUTE ? quote(event) : undefined;
}

export const nodeLost: InstanceRule = (instance, database) => {
  const pod = instance.pod ?? startingPod(instance);
  if (!pod || pod.status.reason === 'Evicted') return undefined;
  const name = pod.spec.nodeName;
  if (!name) return volumeStranded(instance, pod, database);
  const trouble = nodeTrouble(database, name);
  const isNodeWell = !trouble && !database.snapshot.unread.nodes && !hasEnded(pod);
  const sign = isNodeWell ? undefined : signsOnPod(pod, database);
  // A pod may serve on while its node's reports are late.
  if (instance.ready || !(trouble ?? sign)) return undefined;
  return {
    cause: 'NodeLost',
    object: refTo('Pod', pod),
    what: `${instance.name} is on node ${name}, which is gone or does not answer`,
    evidence: [...(trouble ? [trouble.evidence] : []), ...(sign ? [sign] : [])],
    fix: [
      step('change', 'Bring the node back.'),
      step(
        'disruptive',
        'Or, only once you know that it is off, have Kubernetes release its pods and volumes: a pod that is forced away from a running node may still write to its volume.',
        NODE_NAME.test(name) && (nodeNamed(database, name) ?? database.snapshot.unread.nodes)
          ? `kubectl taint --overwrite node ${name} node.kubernetes.io/out-of-service=nodeshutdown:NoExecute`
          : kubectl(database, `delete pod ${pod.metadata.name} --force`),
      ),
    ],
    since: Math.max(trouble?.since ?? 0, unreadySince(pod), lastActiveAt(pod)),
    stepLimit: drainLimit(instance, database, Boolean(nodeNamed(database, name)?.spec.unschedulable)),
    provisioning: instance.isNew,
    explains: ['CrashLoop', 'VolumeMountFailed'],
  };
};

/** Drivers whose volumes cannot leave their node. A zonal disk's claim names a node too, but can move to another. */
const LOCAL_STORAGE = /^(?!.*(?:iscsi|nfs|smb|nvme-?o))(?:.*(?:local|host-?path|lvm|zfs|rawfile|directpv))/i;

/** The nodes that hold the instance's local volumes. */
export function homeNodesOf({ claims }: Instance): string[] {
  return claims.flatMap(({ metadata: { annotations }, spec, status }) => {
    const storage = annotations?.['volume.kubernetes.io/storage-provisioner'] ?? spec.storageClassName;
    const isLocal = status.phase === 'Bound' && LOCAL_STORAGE.test(storage ?? '');
    return (isLocal ? annotations?.['volume.kubernetes.io/selected-node'] : undefined) ?? [];
  });
}

function volumeStranded(instance: Instance, pod: Pod, database: Database): RuleResult | undefined {
  const scheduling = conditionOf(pod, 'PodScheduled');
  if (scheduling?.status !== 'False') return undefined;
  for (const name of homeNodesOf(instance)) {
    const trouble = nodeTrouble(database, name);
    if (!trouble) continue;
    return {
      cause: 'NodeLost',
      object: refTo('Pod', pod),
      what: `the volume of ${instance.name} is on node ${name}, which is gone or does not answer`,
      evidence: [
        trouble.evidence,
        { source: `Condition PodScheduled of Pod/${pod.metadata.name}`, text: scheduling.message ?? '' },
      ],
      fix: [
        step('change', 'Bring the node back with its disk, if that can be done.'),
        ...lostCopy(instance, database),
      ],
      since: Math.max(trouble.since, instant(scheduling.lastTransitionTime)),
      stepLimit: drainLimit(instance, database, Boolean(nodeNamed(database, name)?.spec.unschedulable)),
      explains: ['Unschedulable'],
    };
  }
  return undefined;
}

/** A drain evicts too, through the API, and is no failure. */
export const evicted: InstanceRule = ({ name, pod, ready }, database) => {
  if (!pod || ready) return undefined;
  const disruption = conditionOf(pod, 'DisruptionTarget');
  const isPushedOut =
    disruption?.status === 'True' &&
    /^(?:TerminationByKubelet|PreemptionByScheduler)$/.test(disruption.reason ?? '');
  const [event] = eventsAbout(database, 'Pod', pod, 'Evicted');
  if (!isPushedOut && !event && !/^(?:Evicted|Preempting)$/.test(pod.status.reason ?? '')) return undefined;
  const text = pod.status.message ?? disruption?.message;
  return {
    cause: 'Evicted',
    object: refTo('Pod', pod),
    what: `${name} was evicted from its node and has not been replaced`,
    evidence: [event && !text ? quote(event) : { source: `Status of Pod/${name}`, text: text ?? 'Evicted' }],
    fix: [
      step('change', 'Free memory or disk on the node, or add a node, so that the pod can be replaced.'),
      changeSpec(
        database,
        'If it is evicted again, give the database a high priority, and requests as large as its use.',
        {
          priorityClass: '<PRIORITY_CLASS>',
        },
      ),
    ],
    since: unreadySince(pod),
    allowance: hasEnded(pod) ? 0 : database.shutdownAllowance,
    explains: ['CrashLoop'],
  };
};
