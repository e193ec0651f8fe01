import { isDeepStrictEqual } from 'node:util';
import type { KubeEvent } from '../../contracts/objects.ts';
import type { Database, Instance, Setup } from '../../operators/model.ts';
import { gist, lastSeen } from '../../snapshot/events.ts';
import { createdAt, lastActiveAt } from '../../snapshot/pods.ts';
import { MINUTE, SECOND } from '../../text/time.ts';
import { afterEditing, resumeCreation } from '../advice.ts';
import { eventsAbout } from '../evidence.ts';
import { describeShortfalls, showArithmetic } from '../quota/describe.ts';
import { shortfallsFor, shortfallsIn, shortfallsQuoted, type Shortfall } from '../quota/shortfall.ts';
import { recogniseRefusal, type Refusal } from '../refusals.ts';
import type { InstanceRule } from '../suspicion.ts';
import { kubectl, quote, refTo, subject } from '../wording.ts';

/** The Job controller was refused a pod, and has not got one since. */
export const podRefused: InstanceRule = (instance, database) => {
  const { setup } = instance;
  const event = setup && standingRefusal(setup, database);
  if (!setup || !event) return undefined;
  const common = {
    object: refTo('Job', setup.job),
    evidence: [quote(event)],
    since: Math.max(createdAt(setup.job), ...setup.attempts.map(lastActiveAt)),
    provisioning: true,
  };

  const refusal = recogniseRefusal(gist(event), database) ?? unknownRefusal(event, setup, database);
  if (!refusal) return undefined;
  const quoted = refusal.cause === 'QuotaExceeded' ? shortfallsQuoted(gist(event)) : [];
  if (quoted.length === 0) {
    const { because, ...verdict } = refusal;
    const fix = [...refusal.fix, ...afterEditing(instance, database)];
    return {
      ...common,
      ...verdict,
      fix,
      what: `${podOf(instance, database)} is refused, because ${because}`,
    };
  }
  const [first, ...rest] = stillShort(quoted, database);
  if (!first) return undefined;
  return {
    ...common,
    ...describeShortfalls([first, ...rest], instance, database),
    cause: 'QuotaExceeded',
    grace: 0,
    // Once the quota has moved, its usage may include the very pod that it has just admitted.
    inferred: !quoted.some((shortfall) => isDeepStrictEqual(shortfall, first)),
  };
};

export function standingRefusal({ job, state, attempts }: Setup, database: Database): KubeEvent | undefined {
  const [event] = eventsAbout(database, 'Job', job, 'FailedCreate');
  if (!event || state !== 'unfinished' || job.status.active || job.spec.suspend) return undefined;
  return attempts.some((pod) => createdAt(pod) >= lastSeen(event) || pod.status.phase !== 'Failed')
    ? undefined
    : event;
}

function podOf(instance: Instance, database: Database): string {
  return database.hasServed ? `the pod that sets up ${subject(instance, database)}` : 'its first pod';
}

/** Only a verdict counts. Time-outs and conflicts are left to the rule for stalls, which quotes them. */
function unknownRefusal(event: KubeEvent, { job }: Setup, database: Database): Refusal | undefined {
  const isFailure =
    /Internal error|Operation cannot be fulfilled|timeout|timed out|deadline exceeded|etcdserver|dial tcp|connection (refused|reset|lost)|too many requests|is being terminated|not yet ready|EOF$/i;
  if (isFailure.test(event.message)) return undefined;
  return {
    cause: 'AdmissionDenied',
    because: 'the API server does not admit it',
    fix: [
      {
        text: 'Change what the refusal objects to.',
        command: kubectl(database, `describe job ${job.metadata.name}`),
      },
    ],
    grace: /forbidden|is invalid|denied/i.test(event.message) ? 0 : 2 * MINUTE,
  };
}

/** The Event knows best what was asked for, injected sidecars included; the quota knows best what is left now. */
function stillShort(quoted: Shortfall[], { snapshot }: Database): Shortfall[] {
  if (snapshot.unread.quotas) return quoted;
  const quota = snapshot.quotas.find(({ metadata }) => metadata.name === quoted[0]?.quota);
  if (!quota) return [];
  if (!quota.status.used) return quoted;
  return shortfallsIn(quota, new Map(quoted.map(({ resource, requested }) => [resource, requested])));
}

/** A quota goes on counting a pod for a moment after it has ended. */
const USAGE_LAG = 10 * SECOND;

/** What must be created next does not fit the namespace's quotas, whether or not an Event says so. */
export const quotaTooSmall: InstanceRule = (instance, database) => {
  const { quotas, unread } = database.snapshot;
  if (unread.quotas || database.operator.suspended || database.operator.error) return undefined;
  const [first, ...rest] = shortfallsFor(instance.awaited, quotas);
  if (!first) return undefined;
  const shortfalls: [Shortfall, ...Shortfall[]] = [first, ...rest];
  const canNeverFit = shortfalls.some(({ requested, limit }) => requested > limit);
  const hasHadPods =
    database.hasServed || database.snapshot.pods.length > 0 || instance.setup?.state === 'complete';
  const { what, fix } = describeShortfalls(shortfalls, instance, database);
  return {
    cause: 'QuotaExceeded',
    object: instance.setup?.state === 'unfinished' ? refTo('Job', instance.setup.job) : database.ref,
    what,
    fix: [...fix, ...resumeCreation(instance, database)],
    evidence: shortfalls.map(showArithmetic),
    since: database.progressedAt,
    grace: hasHadPods && !canNeverFit ? USAGE_LAG : 0,
    provisioning: true,
    inferred: true,
    explains: ['Unschedulable'],
  };
};
