import { isDeepStrictEqual } from 'node:util';
import type { Evidence, ObjectRef } from '../../model/diagnosis.ts';
import { lastSeen } from '../../model/kube-events.ts';
import type { KubeEvent } from '../../model/objects.ts';
import { createdAt, lastActiveAt } from '../../model/pods.ts';
import { instant, MINUTE, SECOND } from '../../text/time.ts';
import type { Database, Instance, Setup } from '../database.ts';
import { eventsAbout, fromOperatorLog, lastCreatedAt } from '../evidence.ts';
import { describeShortfalls, showArithmetic } from '../quota/describe.ts';
import { shortfallsFor, shortfallsIn, shortfallsQuoted, type Shortfall } from '../quota/shortfall.ts';
import { recogniseRefusal, type Refusal } from '../refusals.ts';
import type { InstanceRule, RuleResult } from '../rule.ts';
import { afterEditing, afterRefusal, ifEdited, step } from '../steps/spec.ts';
import { describe, quote, refTo, subject } from '../wording.ts';

/** The Job or StatefulSet controller was refused a pod or a claim, and has not got one since. */
export const podRefused: InstanceRule = (instance, database) => {
  const { setup, pod } = instance;
  const { statefulSet, snapshot } = database;
  if (setup) {
    const event = standingRefusal(setup, database);
    const since = Math.max(createdAt(setup.job), ...setup.attempts.map(lastActiveAt));
    return (
      event &&
      refused(instance, database, {
        object: refTo('Job', setup.job),
        evidence: quote(event),
        since,
        message: event.message,
      })
    );
  }
  if (!statefulSet || pod) return undefined;
  const event = eventsAbout(database, 'StatefulSet', statefulSet, 'FailedCreate').find(({ message }) =>
    message.includes(`Pod ${instance.name} `),
  );
  if (!event || lastSeen(event) < lastCreatedAt(database)) return undefined;
  const object = refTo('StatefulSet', statefulSet);
  const result = refused(instance, database, {
    object,
    evidence: quote(event),
    since: database.progressedAt,
    message: event.message,
  });
  // The Event may be old: the pod may have been created since, and deleted again in a rollout.
  const mayBeOver = lastSeen(event) + SECOND < instant(snapshot.witnessed.movedAt);
  return result && mayBeOver ? { ...result, grace: USAGE_LAG, inferred: true } : result;
};

/** What the operator itself is refused leaves no Event, only a line in its log. */
export const operatorRefused: InstanceRule = (instance, database) => {
  if (!awaitsOperator(instance, database)) return undefined;
  const [evidence] = fromOperatorLog(database, lastCreatedAt(database)).evidence;
  if (!evidence || !(recogniseRefusal(evidence.text, database) ?? / is forbidden: /.test(evidence.text)))
    return undefined;
  const result = refused(instance, database, {
    object: database.ref,
    evidence,
    since: database.progressedAt,
  });
  return (
    result && {
      ...result,
      fix: [...result.fix, ...afterRefusal(instance, database)],
      operatorLogAt: 0,
      inferred: true,
      explains: ['Unschedulable'],
    }
  );
};

/** What the instance lacks is the operator's to create, not a controller's. */
export function awaitsOperator({ awaited, setup }: Instance, database: Database): boolean {
  if (database.statefulSet || database.operator.suspended) return false;
  return awaited.some(({ kind }) => kind !== 'Pod' || setup?.state !== 'unfinished');
}

function refused(
  instance: Instance,
  database: Database,
  {
    object,
    evidence,
    since,
    message = evidence.text,
  }: { object: ObjectRef; evidence: Evidence; since: number; message?: string },
): RuleResult | undefined {
  const common = { object, evidence: [evidence], since, provisioning: true };
  const refusal = recogniseRefusal(evidence.text, database) ?? unknownRefusal(message, object, database);
  if (!refusal) return undefined;
  const quoted = refusal.cause === 'QuotaExceeded' ? shortfallsQuoted(evidence.text) : [];
  if (quoted.length === 0) {
    const { because, editsSpec, ...verdict } = refusal;
    const then = editsSpec ? (editsSpec === 'first' ? afterEditing : ifEdited)(instance, database) : [];
    const fix = [...refusal.fix, ...then];
    return {
      ...common,
      ...verdict,
      fix,
      what: `${whatIsRefused(instance, object, database)} is refused, because ${because}`,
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
}

export function standingRefusal({ job, state, attempts }: Setup, database: Database): KubeEvent | undefined {
  const [event] = eventsAbout(database, 'Job', job, 'FailedCreate');
  if (!event || state !== 'unfinished' || job.status.active || job.spec.suspend) return undefined;
  return attempts.some((pod) => createdAt(pod) >= lastSeen(event) || pod.status.phase !== 'Failed')
    ? undefined
    : event;
}

function whatIsRefused(instance: Instance, by: ObjectRef, database: Database): string {
  if (by === database.ref) return `what the operator must create for ${subject(instance, database)}`;
  if (by.kind === 'StatefulSet') return `pod ${instance.name}, or its claim,`;
  return database.hasServed ? `the pod that sets up ${instance.name}` : 'its first pod';
}

/** A time-out or a conflict is no refusal. Those are left to the rule for stalls, which quotes them. */
function unknownRefusal(message: string, by: ObjectRef, database: Database): Refusal | undefined {
  const isFailure =
    /Internal error|Operation cannot be fulfilled|already exists|timeout|timed out|deadline exceeded|etcdserver|dial tcp|connection (refused|reset|lost)|too many requests|is being terminated|not yet ready|EOF$/i;
  if (isFailure.test(message)) return undefined;
  const type = by === database.ref ? database.resourceType : by.kind.toLowerCase();
  return {
    cause: 'AdmissionDenied',
    because: 'the API server does not admit it',
    fix: [
      step('change', 'Change what the refusal objects to.'),
      describe(database, type, by.name, 'See the whole refusal.'),
    ],
    editsSpec: 'perhaps',
    grace: /forbidden|is invalid|denied/i.test(message) ? 0 : 2 * MINUTE,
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
  if (unread.quotas || database.operator.suspended || (database.operator.error && !database.statefulSet))
    return undefined;
  const [first, ...rest] = shortfallsFor(instance.awaited, quotas);
  if (!first) return undefined;
  const shortfalls: [Shortfall, ...Shortfall[]] = [first, ...rest];
  const canNeverFit = shortfalls.some(({ requested, limit }) => requested > limit);
  const hasHadPods =
    database.hasServed || database.snapshot.pods.length > 0 || instance.setup?.state === 'complete';
  const { what, fix } = describeShortfalls(shortfalls, instance, database, afterRefusal(instance, database));
  return {
    cause: 'QuotaExceeded',
    object: instance.setup?.state === 'unfinished' ? refTo('Job', instance.setup.job) : database.ref,
    what,
    fix,
    evidence: shortfalls.map(showArithmetic),
    since: database.progressedAt,
    grace: hasHadPods && !canNeverFit ? USAGE_LAG : 0,
    provisioning: true,
    inferred: true,
    explains: ['Unschedulable'],
  };
};
