// Trouble with the database as a whole.
import { CAUSES, type Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import type { Pod } from '../../model/objects.ts';
import { conditionOf, containersOf, isReady, lastExit, unreadySince } from '../../model/pods.ts';
import { latest, MINUTE } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database } from '../database.ts';
import { fromOperatorLog } from '../evidence.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { DatabaseRule } from '../rule.ts';
import { restore } from '../steps/lost-data.ts';
import { startOperator, unblockOperator } from '../steps/operator.ts';
import { onlyIf, step } from '../steps/spec.ts';
import { operatorSays, refTo } from '../wording.ts';

export const storageLost: DatabaseRule = (database) => {
  const { snapshot, operator, ref } = database;
  const reported = operator.error?.cause === 'StorageLost' ? operator.error.text : undefined;
  const hasNoClaims = snapshot.unread.claims ? Boolean(reported) : snapshot.claims.length === 0;
  if (!hasNoClaims || database.instances.some(({ pod }) => pod) || !(database.hasServed || reported))
    return undefined;
  return {
    cause: 'StorageLost',
    object: ref,
    what: 'none of its PersistentVolumeClaims is left',
    evidence: reported
      ? [{ source: `Phase of ${ref.kind}/${ref.name}`, text: reported }]
      : operatorSays(database),
    fix: [
      step(
        'read',
        'Look for retained volumes that still hold the data, and delete none.',
        'kubectl get persistentvolumes',
      ),
      ...onlyIf('there is none', restore(database)),
    ],
    since: database.progressedAt,
    grace: reported ? 0 : undefined,
    provisioning: true,
    terminal: CAUSES.StorageLost.terminal,
    inferred: true,
  };
};

function meaningOf(cause: Cause, database: Database): { what: string; fix: Fix[] } {
  switch (cause) {
    case 'DiskFull':
      return { what: 'the operator reports a full disk', fix: adviceFor({ cause }, undefined, database) };
    case 'InvalidConfiguration':
      return {
        what: 'the operator rejects its definition',
        fix: [step('change', 'Correct what the operator names.')],
      };
    default:
      return { what: 'the operator reports an error', fix: unblockOperator(database) };
  }
}

export const operatorError: DatabaseRule = (database) => {
  const { operator, ref } = database;
  if (!operator.error || operator.error.cause === 'StorageLost' || operator.suspended) return undefined;
  const { cause, source, text, since, follows, explain, logged } = operator.error;
  const common = {
    object: ref,
    follows,
    evidence: [{ source, text }, ...(logged ?? [])],
    ...(logged && { operatorLogAt: since + MINUTE }),
    since,
    provisioning: !database.hasServed,
  };
  const refusal = cause === 'OperatorError' ? recogniseRefusal(text, database) : undefined;
  if (!refusal && cause !== 'OperatorError')
    return { ...common, cause, ...(explain?.(database) ?? meaningOf(cause, database)) };
  if (!refusal) {
    const { evidence, gaps } = fromOperatorLog(database, 0);
    return {
      ...common,
      cause,
      ...meaningOf(cause, database),
      evidence: [...common.evidence, ...evidence.filter((line) => !text.startsWith(line.text)), ...gaps],
      operatorLogAt: since + MINUTE,
    };
  }
  const { because, ...verdict } = refusal;
  return { ...common, ...verdict, what: `the operator cannot create one of its objects, because ${because}` };
};

export const operatorWarns: DatabaseRule = (database) => {
  const warning = database.warnings.find(({ until = Infinity }) => database.now < until);
  if (!warning || database.activity === 'Upgrading') return undefined;
  const { cause, what, source, text, since, until, advice } = warning;
  const fix = advice ? [step('change', advice)] : unblockOperator(database);
  return {
    cause,
    object: database.ref,
    what,
    evidence: [{ source, text }],
    fix,
    since,
    until,
    background: true,
  };
};

export const operatorUnavailable: DatabaseRule = (database) => {
  const { operatorPods, operatorDeployments, witnessed } = database.snapshot;
  const isRunning =
    operatorPods.some(isReady) || operatorDeployments.some(({ status }) => status.readyReplicas);
  const [pod] = operatorPods;
  const [deployment] = operatorDeployments;
  const object = pod ?? deployment;
  // If neither a pod nor a Deployment is found, the operator may run under other labels.
  if (isRunning || !object || database.operator.suspended) return undefined;
  const { namespace, name } = object.metadata;
  const kind = pod ? 'Pod' : 'Deployment';
  const available = deployment && conditionOf(deployment, 'Available');
  const since = pod ? unreadySince(pod) : latest(witnessed.movedAt, available?.lastTransitionTime);
  const text = pod ? stateOf(pod) : `0 of ${deployment?.spec.replicas ?? 0} replicas are ready`;
  return {
    cause: 'OperatorUnavailable',
    object: refTo(kind, object),
    what: 'the operator is not running',
    evidence: [{ source: `Status of ${kind}/${name} in namespace ${namespace}`, text }],
    fix: startOperator(database),
    since,
    // A Deployment that is scaled to zero stays Available, so that condition dates only its last start.
    undated: !pod && available?.status !== 'False',
    background: true,
    advisory: !database.operator.doesFailover || !database.hasServed,
  };
};

function stateOf(pod: Pod): string {
  const container = containersOf(pod).find(({ ready }) => !ready);
  const reasons = [
    pod.status.reason,
    container?.state?.waiting?.reason,
    container && lastExit(container)?.reason,
    conditionOf(pod, 'PodScheduled')?.message,
  ];
  return ['not ready', ...reasons.filter(Boolean)].join(', ');
}
