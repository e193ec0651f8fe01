// A node that has taken a pod, and cannot make its sandbox or start a container in it.
import type { Evidence } from '../../model/diagnosis.ts';
import { gist, lastSeen } from '../../model/kube-events.ts';
import type { Pod } from '../../model/objects.ts';
import { conditionOf, containersOf, lastActiveAt, unreadySince } from '../../model/pods.ts';
import { recognise } from '../../logs/recognise.ts';
import { NOT_STARTED } from '../../logs/signatures/runtime.ts';
import { instant } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import { eventsAbout, startingPod } from '../evidence.ts';
import type { InstanceRule, RuleResult } from '../rule.ts';
import { quote, refTo, subject } from '../wording.ts';
import { START_ALLOWANCE } from './stalled.ts';

/** The runtime is slow, as it is while it relabels a large volume, and refuses nothing. */
const BUSY = /context (?:canceled|deadline)|DeadlineExceeded|name is reserved|is reserved for|system load/;
const OF_THE_NETWORK =
  /(?:set ?up|create pod) network|network (?:plugin )?is not ready|\bCNI\b|assign an IP/i;

export const runtimeRefuses: InstanceRule = (instance, database) => {
  const pod = instance.pod ?? startingPod(instance);
  if (!pod || instance.ready || pod.metadata.deletionTimestamp) return undefined;
  const evidence = refusalOf(pod, database);
  if (!evidence || BUSY.test(evidence.text)) return undefined;
  const common = {
    object: refTo('Pod', pod),
    evidence: [evidence],
    since: Math.max(unreadySince(pod), instant(conditionOf(pod, 'PodScheduled')?.lastTransitionTime)),
    provisioning: true,
  };
  if (OF_THE_NETWORK.test(evidence.text)) return { ...common, ...noNetwork(pod, instance, database) };
  const known = recognise([evidence.text], 'run', database.logs)?.signature ?? NOT_STARTED;
  return {
    ...common,
    cause: known.cause,
    what: `${subject(instance, database)} ${known.meaning}`,
    fix: adviceFor({ ...known, line: evidence.text }, instance, database),
  };
};

function noNetwork(
  { spec }: Pod,
  instance: Instance,
  database: Database,
): Pick<RuleResult, 'cause' | 'what' | 'fix' | 'allowance'> {
  return {
    cause: 'NetworkBlocked',
    what: `${subject(instance, database)} gets no network from its node`,
    fix: [
      {
        text: `Mend the network plugin on ${spec.nodeName ? `node ${spec.nodeName}` : 'its node'}, or give it more addresses. The kubelet tries again by itself.`,
        risk: 'change',
      },
    ],
    // A new node's network plugin takes a while to come up.
    allowance: START_ALLOWANCE,
  };
}

function refusalOf(pod: Pod, database: Database): Evidence | undefined {
  const { name } = pod.metadata;
  const { reason = '', message } = pod.status;
  if (/^(?:AppArmor|SysctlForbidden)$/.test(reason ?? ''))
    return { source: `Status of Pod/${name}`, text: message ?? reason ?? '' };

  const containers = containersOf(pod);
  const refused = containers.find(({ state }) =>
    /^(?:Create|Run)ContainerError$/.test(state?.waiting?.reason ?? ''),
  );
  if (refused?.state?.waiting?.message)
    return { source: `Container ${refused.name} of Pod/${name}`, text: refused.state.waiting.message };

  // An Event is history once a container has run or an image has been asked for since.
  const movedAt = Math.max(lastActiveAt(pod), ...eventsAbout(database, 'Pod', pod, 'Started').map(lastSeen));
  const hasSandbox =
    conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True' ||
    containers.some(({ state }) => state?.running ?? /Image/.test(state?.waiting?.reason ?? ''));
  const pulledAt = Math.max(0, ...eventsAbout(database, 'Pod', pod, 'Pulling', 'Pulled').map(lastSeen));
  const event = eventsAbout(database, 'Pod', pod, 'Failed', 'FailedCreatePodSandBox', 'NetworkNotReady').find(
    (each) =>
      lastSeen(each) >= movedAt &&
      (each.reason === 'Failed'
        ? recognise([gist(each)], 'run', database.logs)?.signature.cause === 'RuntimeDenied'
        : !hasSandbox && lastSeen(each) >= pulledAt),
  );
  return event && quote(event);
}
