// A pod's status, from that of its containers.
import { timestamp } from '../api.ts';
import { GATEWAY } from '../state.ts';

const namesOf = (containers) => containers.map(({ name }) => name).join(' ');

function phaseOf({ isDone, mains }) {
  if (!isDone) return mains.every(({ runs }) => runs > 0) ? 'Running' : 'Pending';
  return mains.every(({ status }) => status.state.terminated?.exitCode === 0) ? 'Succeeded' : 'Failed';
}

/** For each condition, why it is false, if it is. */
function problemsOf({ isDone, ip, inits, mains }, phase) {
  const incomplete = mains.some(({ runs }) => runs > 0)
    ? ''
    : namesOf(inits.filter(({ isSidecar, status }) => !(isSidecar ? status.started : status.ready)));
  const unready = namesOf([...inits, ...mains].filter((one) => !one.runsToCompletion && !one.status.ready));
  const notReady = isDone
    ? { reason: phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed' }
    : unready && { reason: 'ContainersNotReady', message: `containers with unready status: [${unready}]` };
  return {
    PodReadyToStartContainers: (isDone || !ip) && {},
    Initialized: incomplete && {
      reason: 'ContainersNotInitialized',
      message: `containers with incomplete status: [${incomplete}]`,
    },
    Ready: notReady,
    ContainersReady: notReady,
  };
}

export function statusOf(pod, before) {
  const phase = phaseOf(pod);
  const problems = problemsOf(pod, phase);
  const own = Object.entries(problems).map(([type, problem]) => {
    const status = problem ? 'False' : 'True';
    const same = before?.conditions.find(
      (condition) => condition.type === type && condition.status === status,
    );
    return { type, status, lastTransitionTime: same?.lastTransitionTime ?? timestamp(), ...problem };
  });
  const others = (pod.object.status.conditions ?? []).filter(({ type }) => !(type in problems));
  return structuredClone({
    phase,
    conditions: [...own, ...others],
    startTime: before?.startTime ?? timestamp(),
    hostIP: GATEWAY,
    podIP: pod.ip,
    initContainerStatuses: pod.inits.map(({ status }) => status),
    containerStatuses: pod.mains.map(({ status }) => status),
  });
}
