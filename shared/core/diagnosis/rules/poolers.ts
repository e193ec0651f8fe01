// A connection pooler whose pods are missing or do not run. Each operator says which poolers a database has.
import type { Evidence, Fix, ObjectRef } from '../../model/diagnosis.ts';
import type { Deployment, Pod } from '../../model/objects.ts';
import {
  conditionOf,
  containersOf,
  createdAt,
  hasEnded,
  isReady,
  lastExit,
  unreadySince,
} from '../../model/pods.ts';
import { instant, MINUTE } from '../../text/time.ts';
import type { Database } from '../database.ts';
import { eventsAbout, explainExit, logOf, warningsAbout } from '../evidence.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { RuleResult } from '../rule.ts';
import { step } from '../steps/spec.ts';
import { describe, kubectl, quote, readLog } from '../wording.ts';
import { START_ALLOWANCE } from './stalled.ts';

export interface Pooler {
  ref: ObjectRef;
  wanted: number;
  deployment?: Deployment;
  pods: Pod[];
  /** When it was made, or last asked to change. */
  since: number;
  /** Where its settings are, as advice names the place. */
  settings: string;
  /** The command that changes PgBouncer's container, where the operator has one. */
  patch(change: { image: string } | { memory: string }): string | undefined;
  /** The operator has not made its Deployment. */
  undeployed?: Trouble;
}

export type Trouble = Pick<RuleResult, 'evidence' | 'fix' | 'logs' | 'allowance' | 'operatorLogAt'> & {
  /** Completes "…, because". */
  because: string;
};

/** While other pods serve, one that fails is most often on its way to another node. */
const SPARE_POD_ALLOWANCE = 10 * MINUTE;

export function poolerFailing(poolers: Pooler[], database: Database): RuleResult | undefined {
  if (!database.hasServed || database.snapshot.unread.poolerPods) return undefined;
  return poolers
    .flatMap((pooler) => failureOf(pooler, database) ?? [])
    .sort((a, b) => (a.allowance ?? 0) - (b.allowance ?? 0))[0];
}

function failureOf(pooler: Pooler, database: Database): RuleResult | undefined {
  const { ref, wanted, deployment } = pooler;
  if (wanted === 0 || deployment?.metadata.deletionTimestamp) return undefined;
  const pods = pooler.pods.filter((pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp);
  // A dump may have the Deployment and not its pods.
  const serves = pods.length > 0 ? pods.some(isReady) : Boolean(deployment?.status.readyReplicas);
  const unready = pods.filter((pod) => !isReady(pod));
  const [known] = unready.flatMap((pod) => podTrouble(pod, pooler, database) ?? []);
  const trouble =
    known ?? (serves ? undefined : (refusal(pooler, database) ?? lateness(unready[0], pooler, database)));
  if (!trouble) return undefined;

  const { because, allowance = 0, ...rest } = trouble;
  const available = deployment && conditionOf(deployment, 'Available');
  const lostAt = available?.status === 'False' ? instant(available.lastTransitionTime) : 0;
  return {
    ...rest,
    cause: 'PoolerFailing',
    object: ref,
    what: `pooler ${ref.name} ${serves ? 'lacks a pod' : 'does not serve'}, because ${because}`,
    since: Math.max(pooler.since, unready.length > 0 ? Math.min(...unready.map(unreadySince)) : lostAt),
    undated: true,
    allowance: serves ? SPARE_POD_ALLOWANCE : allowance,
    background: true,
  };
}

function podTrouble(pod: Pod, pooler: Pooler, database: Database): Trouble | undefined {
  const { name } = pod.metadata;
  const scheduling = conditionOf(pod, 'PodScheduled');
  if (scheduling?.status === 'False')
    return {
      because: `no node can take pod ${name}`,
      evidence: [{ source: `Condition PodScheduled of Pod/${name}`, text: scheduling.message ?? '' }],
      fix: [
        step(
          'change',
          `Add a node that fits, or relax the requests and the placement in ${pooler.settings}.`,
        ),
      ],
      allowance: START_ALLOWANCE,
    };

  const container = containersOf(pod).find(
    (each) =>
      !each.ready &&
      (/Err|Invalid|BackOff/.test(each.state?.waiting?.reason ?? '') || lastExit(each)?.exitCode),
  );
  const { reason, message } = container?.state?.waiting ?? {};
  const state = {
    source: `Container ${container?.name ?? ''} of Pod/${name}`,
    text: message ?? reason ?? '',
  };
  if (/Image/.test(reason ?? '')) {
    const event = eventsAbout(database, 'Pod', pod, 'Failed').find((each) =>
      each.message.includes('pull image'),
    );
    return {
      because: `the image of pod ${name} cannot be pulled`,
      evidence: [event ? quote(event) : state],
      fix: [
        step(
          'change',
          `Name an image that the nodes can pull in ${pooler.settings}.`,
          pooler.patch({ image: '<IMAGE>' }),
        ),
      ],
    };
  }

  const exit = container && lastExit(container);
  if (container && exit && !reason?.startsWith('Create')) {
    const { evidence, gaps, logs } = explainExit(database, { pod, container, exit }, 'run');
    const isKilled = exit.reason === 'OOMKilled';
    return {
      because: `pod ${name} ${isKilled ? 'runs out of memory' : 'keeps crashing'}`,
      evidence: [...evidence, ...gaps],
      fix: isKilled
        ? [
            step(
              'change',
              `Raise the memory limit in ${pooler.settings}.`,
              pooler.patch({ memory: '<MEMORY>' }),
            ),
          ]
        : [...mend(evidence, pooler, database), readLog(database, logOf(pod, container))],
      logs,
    };
  }

  const mount = pod.status.phase === 'Pending' ? eventsAbout(database, 'Pod', pod, 'FailedMount') : [];
  const evidence = container ? [state] : mount.slice(0, 1).map(quote);
  return evidence.length > 0
    ? {
        because: `pod ${name} cannot start`,
        evidence,
        fix: mend(evidence, pooler, database),
        allowance: container ? 0 : START_ALLOWANCE,
      }
    : undefined;
}

/** Other refusals' steps change the database's own pods, which would not help. */
export function mend(
  evidence: Evidence[],
  { settings }: Pick<Pooler, 'settings'>,
  database: Database,
): Fix[] {
  const refused = recogniseRefusal(evidence[0]?.text ?? '', database);
  return refused?.cause === 'MissingReference' && !refused.because.startsWith('PriorityClass')
    ? refused.fix
    : [step('change', `Correct what the error names in ${settings}. The operator then replaces the pods.`)];
}

/** The Deployment repeats what its ReplicaSet was told. */
function refusal(pooler: Pooler, database: Database): Trouble | undefined {
  const { deployment } = pooler;
  const failure = deployment && conditionOf(deployment, 'ReplicaFailure');
  if (!deployment || failure?.status !== 'True') return undefined;
  const text = (failure.message ?? '').replace(/^pods "[^"]*" is forbidden: /, '');
  const evidence = [{ source: `Condition ReplicaFailure of Deployment/${deployment.metadata.name}`, text }];
  const refused = recogniseRefusal(text, database);
  return {
    because: `its pods are refused${refused ? `: ${refused.because}` : ''}`,
    evidence,
    fix:
      refused?.cause === 'QuotaExceeded'
        ? [
            step(
              'change',
              `Make room in the quota, or set resources that fit it in ${pooler.settings}.`,
              kubectl(database, 'describe resourcequotas'),
            ),
          ]
        : mend(evidence, pooler, database),
  };
}

function lateness(
  pod: Pod | undefined,
  { deployment, undeployed }: Pooler,
  database: Database,
): Trouble | undefined {
  if (pod) {
    const { name } = pod.metadata;
    return {
      because: `pod ${name} is not ready`,
      evidence: [
        { source: `Status of Pod/${name}`, text: `${pod.status.phase ?? 'Pending'} and not ready` },
        ...warningsAbout(pod, database),
      ],
      fix: [describe(database, 'pod', name, 'See what the pod is waiting for.')],
      allowance: pod.status.phase === 'Running' ? 0 : START_ALLOWANCE,
    };
  }
  if (!deployment) return undeployed;
  const { name } = deployment.metadata;
  return {
    because: 'it has no ready pod',
    evidence: [
      {
        source: `Status of Deployment/${name}`,
        text: `0 of ${deployment.spec.replicas} replicas are ready`,
      },
    ],
    fix: [describe(database, 'deployment', name, 'See what the Deployment is waiting for.')],
    allowance: START_ALLOWANCE,
  };
}

/** The poolers that Deployments and pods show. `label` names the pooler on both. */
export function deployedPoolers({ snapshot }: Database, label: string): Omit<Pooler, 'settings' | 'patch'>[] {
  const { poolerDeployments, poolerPods } = snapshot;
  const names = [
    ...poolerDeployments.map(({ metadata }) => metadata.name),
    ...poolerPods.flatMap(({ metadata }) => metadata.labels?.[label] ?? []),
  ];
  return [...new Set(names)].map((name) => {
    const deployment = poolerDeployments.find(({ metadata }) => metadata.name === name);
    return {
      ref: { kind: 'Deployment', name },
      wanted: deployment?.spec.replicas ?? 1,
      deployment,
      pods: poolerPods.filter(({ metadata }) => metadata.labels?.[label] === name),
      since: deployment ? createdAt(deployment) : 0,
    };
  });
}
