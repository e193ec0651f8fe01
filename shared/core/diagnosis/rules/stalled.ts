// For instances whose objects are not created, or do not start, when no other rule knows why.
import { CAUSES } from '../../model/causes.ts';
import type { Evidence } from '../../model/diagnosis.ts';
import { gist, lastSeen } from '../../model/kube-events.ts';
import { containersOf, lastActiveAt } from '../../model/pods.ts';
import type { Part } from '../../model/snapshot.ts';
import { MINUTE, SECOND } from '../../text/time.ts';
import { afterRefusal } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import {
  eventsAbout,
  fromOperatorLog,
  lastCreatedAt,
  NOT_READ,
  startingPod,
  warningsAbout,
} from '../evidence.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { RuleResult } from '../rule.ts';
import { unblockOperator } from '../steps/operator.ts';
import { supplyNamed } from '../steps/references.ts';
import { step } from '../steps/spec.ts';
import { describe, operatorSays, patchCommand, quote, readOperatorLog, refTo } from '../wording.ts';
import { awaitsOperator, standingRefusal } from './refused.ts';

/** Time to pull a PostgreSQL image onto a fresh node. */
export const START_ALLOWANCE = 3 * MINUTE;
/** The Job controller retries within a minute, but its Events are throttled to one in five. */
const RETRY_ALLOWANCE = 5 * MINUTE;
/** An operator that is not refused creates the next object well within this. */
const OPERATOR_PACE = 10 * SECOND;

export function podMissing(instance: Instance, database: Database): RuleResult | undefined {
  // The operator brings replicas back one at a time, after the primary.
  const isItsTurn = database.instances.every(
    ({ pod, ready, isPrimary, fenced }) => fenced || (pod ? ready : !isPrimary),
  );
  if (!instance.isPrimary && !isItsTurn) return undefined;
  const blocker = database.instances.find(({ setup }) => setup && setup.state !== 'complete')?.setup?.job
    .metadata.name;
  const why = database.operator.suspended
    ? ', and the operator has been told not to reconcile'
    : blocker
      ? `, and the operator creates none while Job ${blocker} is there`
      : '';
  const result: RuleResult = {
    cause: 'InstancesNotReady',
    object: database.ref,
    what: `${instance.name} has no pod${why}`,
    evidence: [...operatorSays(database), ...unreadParts(database)],
    fix: database.recipes.recreatePod?.(instance, database) ?? unblockOperator(database),
    since: database.progressedAt,
    provisioning: true,
    inferred: true,
  };
  return withOperatorLog(result, instance, database);
}

export function stalled(instance: Instance, database: Database): RuleResult | undefined {
  if (database.operator.suspended && !instance.setup && !instance.pod) return undefined;
  const { setup } = instance;
  const pod = startingPod(instance);
  const job = setup?.state === 'unfinished' ? setup : undefined;
  const refusal = job && standingRefusal(job, database);
  const common = {
    cause: 'ProvisioningStalled',
    since: database.progressedAt,
    provisioning: true,
    inferred: true,
  } as const;

  if (pod) {
    return {
      ...common,
      object: refTo('Pod', pod),
      what: `pod ${pod.metadata.name} does not start`,
      evidence: [...warningsAbout(pod, database), ...operatorSays(database), ...unreadParts(database)],
      fix: [
        describe(database, 'pod', pod.metadata.name, 'See what the pod is waiting for.'),
        step('change', 'Supply that, or mend its node: the pod then starts by itself. Delete no volume.'),
      ],
      since: lastActiveAt(pod),
      allowance: containersOf(pod).length > 0 ? START_ALLOWANCE : 0,
      routine: Boolean(pod.spec.nodeName),
    };
  }
  if (job) {
    const { name } = job.job.metadata;
    // A quota refusal that reaches this rule has been lifted, and is no longer evidence.
    const isLifted = refusal && recogniseRefusal(gist(refusal), database) !== undefined;
    return {
      ...common,
      object: refTo('Job', job.job),
      what: job.job.spec.suspend ? `Job ${name} is suspended` : `Job ${name} gets no pod`,
      evidence: [
        ...(refusal && !isLifted ? [quote(refusal)] : []),
        ...operatorSays(database),
        ...unreadParts(database),
      ],
      fix: job.job.spec.suspend
        ? [
            step(
              'change',
              'Once whoever suspended it agrees, let the Job run.',
              patchCommand(database, 'job', name, { spec: { suspend: false } }),
            ),
          ]
        : [
            describe(database, 'job', name, 'See what the Job is waiting for.'),
            step('change', 'Mend that, or get the Job controller running: it keeps trying by itself.'),
          ],
      ...(isLifted && { since: Math.max(common.since, lastSeen(refusal)), allowance: RETRY_ALLOWANCE }),
    };
  }
  const [next] = instance.awaited;
  const result: RuleResult = {
    ...common,
    object: database.ref,
    what: `${database.statefulSet ? 'its StatefulSet' : 'the operator'} does not create ${next?.kind === 'Job' ? `the Job for ${instance.name}` : `${next?.kind ?? 'Pod'} ${next?.name ?? instance.name}`}, and nothing says why`,
    evidence: [...operatorSays(database), ...unreadParts(database)],
    fix: [
      {
        ...readOperatorLog(database),
        text: 'Check that the operator runs. What it is refused shows only in its own log.',
      },
      step('change', 'Mend what it is refused, or waits for.'),
      ...afterRefusal(instance, database),
    ],
    ...operatorWarning(database),
  };
  return withOperatorLog(result, instance, database);
}

/** The operator tells of a missing Secret, ServiceAccount or Backup only in an Event on the database. */
function operatorWarning(database: Database): Partial<RuleResult> | undefined {
  const { ref, snapshot, missingEvents = {} } = database;
  const [event] = eventsAbout(database, ref.kind, snapshot.resource, ...Object.keys(missingEvents));
  if (!event || lastSeen(event) < lastCreatedAt(database)) return undefined;
  return {
    cause: missingEvents[event.reason] ?? 'MissingReference',
    what: 'it refers to something that does not exist',
    evidence: [quote(event)],
    fix: [...supplyNamed(gist(event), database), ...(database.recipes.wakeOperator?.(database) ?? [])],
  };
}

/** Adds what the operator's log says of the delay. A refusal there is another rule's, unless it has been lifted. */
function withOperatorLog(result: RuleResult, instance: Instance, database: Database): RuleResult {
  if (!awaitsOperator(instance, database)) return result;
  const { evidence, gaps } = fromOperatorLog(database, lastCreatedAt(database));
  const errors = evidence.filter(({ text }) => !recogniseRefusal(text, database));
  const isVague = CAUSES[result.cause].isSymptom;
  return {
    ...result,
    ...(errors.length > 0 &&
      isVague && { cause: 'OperatorError', what: `the operator fails to bring up ${instance.name}` }),
    evidence: isVague ? [...errors, ...result.evidence, ...gaps] : result.evidence,
    operatorLogAt: result.since + OPERATOR_PACE,
  };
}

function unreadParts({ snapshot }: Database): Evidence[] {
  return (['events', 'quotas', 'claims'] satisfies Part[]).flatMap((part) => {
    const reason = snapshot.unread[part];
    return reason
      ? [
          {
            source: `The namespace's ${part}`,
            text: `${NOT_READ}${reason}`,
          },
        ]
      : [];
  });
}
