// The operator's status has no message and no time. A Warning Event has both, for an hour; a failed update leaves none.
import { lastSeen } from '../../model/kube-events.ts';
import type { KubeEvent } from '../../model/objects.ts';
import type { DatabaseFacts, Follows, OperatorFailure, OperatorWarning } from '../../diagnosis/database.ts';
import { HOUR, instant, latest, MINUTE } from '../../text/time.ts';
import { isLost } from '../patroni/replication.ts';
import { explain, followedBy, recogniseFailure, switchoverFails } from './failures.ts';
import { failedUpgrade } from './rules/upgrade.ts';
import { POSTGRESQLS, type ZalandoSnapshot } from './schemas.ts';
import { firstSeen, ownEvents } from './steps.ts';

/** The operator's default `resync_period`, and time to get through its queue. `repair_period` runs on the same timer. */
const NEXT_SYNC = 35 * MINUTE;

type Pods = Pick<DatabaseFacts, 'instances' | 'serving' | 'wanted' | 'progressedAt'>;

interface Message {
  source: string;
  text: string;
  firstAt: number;
  lastAt: number;
}

function fromEvent(event: KubeEvent): Message {
  return {
    source: `Event ${event.reason} on ${POSTGRESQLS.kind}/${event.involvedObject.name}`,
    text: event.message,
    firstAt: firstSeen(event),
    lastAt: lastSeen(event),
  };
}

/** Newest first. PostgreSQL's answer to a login is only a warning, and counts once the operator has given up. */
function fromLog({ operatorLog }: ZalandoSnapshot): Message[] {
  const lines = (operatorLog?.lines ?? []).toReversed();
  return lines
    .filter(({ about }) => !about)
    .map(({ time, text }) => {
      const answer =
        /still failing after \d+ retries$/.test(text) &&
        lines.find((line) => line.about && Math.abs(instant(time) - instant(line.time)) <= MINUTE);
      return {
        source: "The operator's log",
        text: answer ? `${text}: ${answer.text}` : text,
        firstAt: instant(time),
        lastAt: instant(time),
      };
    });
}

function lastFailedSwitchover(snapshot: ZalandoSnapshot): Message | undefined {
  const event = ownEvents(snapshot, 'Switchover').find(
    ({ message }) => !message.startsWith('Switching over'),
  );
  return event?.message.includes('FAILED') ? fromEvent(event) : undefined;
}

function messageOf(snapshot: ZalandoSnapshot, phase: string): Message | undefined {
  const warning = ownEvents(snapshot, 'Create', 'Update', 'Sync').find(({ type }) => type === 'Warning');
  const fromWarning = warning && fromEvent(warning);
  // The Event of an earlier failure outlives it, and says nothing of an update that has failed since.
  const isCurrent = phase !== 'UpdateFailed' || warning?.reason === 'Update';
  return (isCurrent ? fromWarning : undefined) ?? fromLog(snapshot)[0] ?? lastFailedSwitchover(snapshot);
}

function hasTrouble(follows: Follows, { instances, serving, wanted }: Pods): boolean {
  if (!serving || follows === 'primary') return !serving;
  return instances.length < wanted || instances.some((each) => !each.ready || isLost(each, instances));
}

/** An error that only follows from the pods is left out: their own state says more, and says it for as long as it is true. */
export function errorOf(snapshot: ZalandoSnapshot, pods: Pods): OperatorFailure | undefined {
  const { resource, statefulSets, unread, witnessed } = snapshot;
  const phase = resource.status.PostgresClusterStatus ?? '';
  if (!/^(?:\w+Failed|Invalid)$/.test(phase)) return undefined;
  const message = messageOf(snapshot, phase);
  const isUpgrade = message ? /^major version upgrade failed|^upgrade action/.test(message.text) : true;
  if (phase === 'UpdateFailed' && isUpgrade && failedUpgrade(snapshot)) return undefined;

  const failure = message && recogniseFailure(message.text);
  const follows = phase === 'Invalid' ? undefined : followedBy(message?.text);
  const isOfPods = follows && (!failure || failure === switchoverFails) && !unread.pods;
  if (isOfPods && statefulSets.length > 0) {
    const isOver = !failure && message !== undefined && message.lastAt < pods.progressedAt;
    if (isOver || hasTrouble(follows, pods)) return undefined;
  }

  const since = Math.max(
    latest(resource.metadata.creationTimestamp, witnessed.phaseChangedAt),
    message?.firstAt ?? 0,
  );
  // Pods that have only now come up clear the status at the next sync.
  const awaitsSync = isOfPods && !message && pods.serving && pods.progressedAt > since;
  return {
    cause: failure?.cause ?? (phase === 'Invalid' ? 'InvalidConfiguration' : 'OperatorError'),
    source: message?.source ?? `Status of ${POSTGRESQLS.kind}/${resource.metadata.name}`,
    text: message?.text ?? phase,
    follows,
    explain: failure && ((database) => explain(failure, database)),
    since: awaitsSync ? pods.progressedAt + NEXT_SYNC : since,
  };
}

/** They age out, since a later success may leave no trace. */
export function warningsOf(snapshot: ZalandoSnapshot): OperatorWarning[] {
  // One failure is tried again at the next sync.
  const switchover = [lastFailedSwitchover(snapshot)].find((it) => it && it.lastAt > it.firstAt);
  // Newer operators only log the steps that need SQL, and call the database Running.
  const logged = fromLog(snapshot).filter(({ lastAt }) => lastAt > instant(snapshot.resource.editedAt));
  return [...(switchover ? [switchover] : []), ...logged].flatMap((message) => {
    const failure = recogniseFailure(message.text);
    const isKept =
      message === switchover || /^(?:Role|Database)NotReconciled$|^Pooler/.test(failure?.cause ?? '');
    if (!failure || !isKept) return [];
    const { source, text, firstAt: since, lastAt } = message;
    const until = lastAt + (message === switchover ? HOUR : NEXT_SYNC);
    return { cause: failure.cause, what: failure.what, advice: failure.advice, source, text, since, until };
  });
}
