// For instances that are not ready when no other rule knows why.
import type { Evidence } from '../../contracts/diagnosis.ts';
import type { Pod } from '../../contracts/objects.ts';
import type { Part } from '../../contracts/snapshot.ts';
import type { Database, Instance } from '../../operators/model.ts';
import { gist, isAbout, lastSeen } from '../../snapshot/events.ts';
import { containersOf, createdAt, isReady, lastActiveAt, specOf, unreadySince } from '../../snapshot/pods.ts';
import { instant, MINUTE } from '../../text/time.ts';
import { adviceFor, resumeCreation } from '../advice.ts';
import { eventsAbout, explainLog, logOf, startingPod } from '../evidence.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { InstanceRule, Suspicion } from '../suspicion.ts';
import { kubectl, operatorSays, quote, readLog, readOperatorLog, refTo } from '../wording.ts';
import { standingRefusal } from './refused.ts';

/** A replica, or a first start after a restore, may have much WAL to replay before it answers. */
const REPLAY_GRACE = 15 * MINUTE;
/** Pulling a PostgreSQL image onto a fresh node. */
const START_ALLOWANCE = 3 * MINUTE;
/** The Job controller retries within a minute, but its Events are throttled to one in five. */
const RETRY_ALLOWANCE = 5 * MINUTE;

export const unexplained: InstanceRule = (instance, database) => {
  const { pod, setup } = instance;
  if (isReady(pod) || database.snapshot.unread.pods) return undefined;
  const starting = startingPod(instance);
  if (starting && isPreparingData(starting, instance)) return undefined;
  if (pod && (pod.status.phase !== 'Pending' || (database.hasServed && !instance.isNew)))
    return notReady(instance, pod, database);
  if (!starting && instance.awaited.length === 0 && setup?.state !== 'unfinished') return undefined;
  // A major upgrade stops every instance for as long as its Job takes.
  if (
    !setup &&
    database.instances.some((other) => other.setup?.purpose === 'upgrade' && other.setup.state !== 'complete')
  )
    return undefined;
  return instance.isNew || setup?.state === 'unfinished' || !database.hasServed
    ? stalled(instance, database)
    : podMissing(instance, database);
};

/** A restore or a copy may rightly take hours. */
function isPreparingData(pod: Pod, instance: Instance): boolean {
  if (pod !== instance.pod && pod.status.phase === 'Running') return true;
  return (pod.status.initContainerStatuses ?? []).some(
    ({ name, state }) =>
      state?.running && name === 'bootstrap-instance' && specOf(pod, name)?.restartPolicy !== 'Always',
  );
}

function notReady(instance: Instance, pod: Pod, database: Database): Suspicion {
  const container = containersOf(pod).find(
    ({ name, state }) => name === database.container && state?.running,
  );
  const isStopping = Boolean(pod.metadata.deletionTimestamp);
  const log =
    container && !isStopping
      ? { ...logOf(pod, container, true), from: unreadySince(pod) - MINUTE }
      : undefined;
  const { known, evidence = [], gaps = [] } = log ? explainLog(database, log, 'run') : {};
  const cause = known?.cause ?? 'InstancesNotReady';
  const isReplaying =
    container?.started === false && !known && (!instance.isPrimary || database.activity === 'Bootstrapping');
  const status = {
    source: `Status of Pod/${instance.name}`,
    text: `${isStopping ? 'terminating' : (pod.status.phase ?? 'Pending')} and not ready`,
  };
  return {
    cause,
    object: refTo('Pod', pod),
    what: `${instance.name} ${known?.meaning ?? (isStopping ? 'does not finish stopping' : 'is not ready')}`,
    // An unrecognised line of a running container changes too often to lead.
    evidence: known ? [...evidence, status] : [status, ...warningsAbout(pod, database), ...evidence, ...gaps],
    fix: [
      ...adviceFor(cause, instance, database),
      log
        ? readLog(database, log)
        : {
            text: 'See what the pod is waiting for.',
            command: kubectl(database, `describe pod ${instance.name}`),
          },
    ],
    since: Math.max(unreadySince(pod), instant(database.snapshot.witnessed.instructedAt)),
    grace: isReplaying ? REPLAY_GRACE : undefined,
    allowance: allowanceFor(pod, database),
    provisioning: !database.hasServed,
    log,
  };
}

function allowanceFor(pod: Pod, database: Database): number {
  const isRestarting = database.activity === 'Restarting' || database.activity === 'Upgrading';
  if (pod.metadata.deletionTimestamp) return database.shutdownAllowance;
  if (pod.status.phase === 'Pending' && pod.spec.nodeName) return START_ALLOWANCE;
  return isRestarting ? database.shutdownAllowance : 0;
}

function podMissing(instance: Instance, database: Database): Suspicion | undefined {
  // The operator brings replicas back one at a time, after the primary.
  const isItsTurn = database.instances.every(
    ({ pod, isPrimary, fenced }) => fenced || (pod ? isReady(pod) : !isPrimary),
  );
  if (!instance.isPrimary && !isItsTurn) return undefined;
  const blocker = database.instances.find(({ setup }) => setup && setup.state !== 'complete')?.setup?.job
    .metadata.name;
  const why = database.operator.suspended
    ? ', and the operator has been told not to reconcile'
    : blocker
      ? `, and the operator creates none while Job ${blocker} is there`
      : '';
  return {
    cause: 'InstancesNotReady',
    object: database.ref,
    what: `${instance.name} has no pod${why}`,
    evidence: [...operatorSays(database), ...blindSpots(database)],
    fix: [readOperatorLog(database)],
    since: database.progressedAt,
    provisioning: true,
    inferred: true,
  };
}

function stalled(instance: Instance, database: Database): Suspicion | undefined {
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
      evidence: [...warningsAbout(pod, database), ...operatorSays(database), ...blindSpots(database)],
      fix: [
        {
          text: 'See what the pod is waiting for.',
          command: kubectl(database, `describe pod ${pod.metadata.name}`),
        },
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
        ...blindSpots(database),
      ],
      fix: [{ text: 'See what the Job is waiting for.', command: kubectl(database, `describe job ${name}`) }],
      ...(isLifted && { since: Math.max(common.since, lastSeen(refusal)), allowance: RETRY_ALLOWANCE }),
    };
  }
  const [next] = instance.awaited;
  return {
    ...common,
    object: database.ref,
    what: `the operator does not create ${next?.kind === 'Job' ? `the Job for ${instance.name}` : `${next?.kind ?? 'Pod'} ${next?.name ?? instance.name}`}, and nothing says why`,
    evidence: [...operatorSays(database), ...blindSpots(database)],
    fix: [
      {
        ...readOperatorLog(database),
        text: 'Check that the operator runs. What it is refused shows only in its own log.',
      },
      ...resumeCreation(instance, database),
    ],
    ...operatorWarning(database),
  };
}

/** The operator tells of a missing Secret, ServiceAccount or Backup only in an Event on the database. */
function operatorWarning(database: Database): Partial<Suspicion> | undefined {
  const { ref, snapshot } = database;
  const [event] = eventsAbout(
    database,
    ref.kind,
    snapshot.resource,
    'SecretNotFound',
    'ServiceAccountNotFound',
    'ErrorNoBackup',
  );
  const lastCreated = Math.max(0, ...[...snapshot.pods, ...snapshot.jobs, ...snapshot.claims].map(createdAt));
  if (!event || lastSeen(event) < lastCreated) return undefined;
  return {
    cause: event.reason === 'ErrorNoBackup' ? 'RestoreFailed' : 'MissingReference',
    what: 'it refers to something that does not exist',
    evidence: [quote(event)],
    fix: [
      {
        text: 'Create it, or correct the reference.',
        command: kubectl(database, `describe ${database.resourceType} ${database.name}`),
      },
    ],
  };
}

/** Warnings since the pod last changed, other than about scheduling, for which its condition speaks. */
function warningsAbout(pod: Pod, { snapshot }: Database): Evidence[] {
  return snapshot.events
    .filter(
      (event) =>
        isAbout(event, 'Pod', pod.metadata) &&
        event.type === 'Warning' &&
        event.reason !== 'FailedScheduling',
    )
    .filter((event) => lastSeen(event) >= Math.max(unreadySince(pod), lastActiveAt(pod)))
    .slice(0, 2)
    .map(quote);
}

function blindSpots({ snapshot }: Database): Evidence[] {
  return (['events', 'quotas', 'claims'] satisfies Part[]).flatMap((part) => {
    const reason = snapshot.unread[part];
    return reason
      ? [
          {
            source: `The namespace's ${part}`,
            text: `not read, so the cause may be more specific: ${reason}`,
          },
        ]
      : [];
  });
}
