// Whether commits return, and whether each replica follows.
import type { SignOf } from '../../model/scrapes.ts';
import { MiB } from '../../text/size.ts';
import { HOUR } from '../../text/time.ts';
import { largest, type Check, type Failure, type Look, type Verdict } from '../check.ts';
import { distance, type Sample, type Sender } from '../sample.ts';

type Lag = SignOf<'ReplicationLagging'>;

const SEGMENT = 16 * MiB;
/** A replica this near the primary has nothing more to get from an archive. */
const NEAR = 4 * SEGMENT;

export const commits: Check = ({ primary, target }) => {
  const { syncRequired: required = target.syncStandbys, senders, hasOwnSendersOnly, inRecovery } = primary;
  const { outsideStandbys: outside, instances } = target;
  if (target.isStandby || target.isNew || required === 0) return 'passed';
  if (!senders || inRecovery) return 'unknown';
  const isListed = (name: string): boolean =>
    [...instances, ...outside].some((it) => it === name || it === '*');
  const streaming = senders
    .filter((sender) => sender.isStreaming !== false && (sender.isSynchronous ?? isListed(sender.name)))
    .map(({ name }) => name);
  if (streaming.length >= required) return 'passed';
  if (target.isSyncAdaptive && primary.syncRequired === undefined) return 'unknown';
  if (hasOwnSendersOnly && streaming.length + outside.length >= required) return 'unknown';
  return {
    sign: { cause: 'SyncReplicasMissing', required, streaming },
    subject: streaming.join(),
    level: required,
  };
};

/** A replica cluster's primary has no position of its own to write at. */
export function endOf(primary: Sample): number | undefined {
  return primary.inRecovery ? primary.replayed : primary.written;
}

export function behindOf(
  name: string,
  { primary, samples }: Pick<Look, 'primary' | 'samples'>,
): number | undefined {
  const sender = primary.senders?.find((each) => each.name === name);
  return sender?.unreplayed ?? distance(endOf(primary), samples.get(name)?.replayed);
}

/** It is nearer the primary than at the last scrape. */
function isGaining(name: string, look: Look): boolean {
  return (behindOf(name, look) ?? Infinity) < (look.trend.behind?.[name] ?? 0);
}

/** At its present pace, it is level within an hour. */
function isCatchingUp(name: string, behind: number, { trend, now }: Look): boolean {
  const gain = (trend.behind?.[name] ?? 0) - behind;
  return gain > 0 && gain * HOUR >= behind * (now - (trend.at ?? now));
}

export const replica =
  (name: string): Check =>
  (look) => {
    const { primary, target, samples, isRaised } = look;
    const own = samples.get(name) ?? {};
    if (own.inRecovery === false || (primary.inRecovery && !target.isStandby)) return 'unknown';
    const sender = primary.senders?.find((each) => each.name === name);
    // Without a list of senders, the replica's own word must do.
    if (sender ?? own.isStreaming ?? (!primary.senders && own.isReceiving)) return lagOf(name, sender, look);

    const behind = behindOf(name, look);
    if (!primary.senders) {
      if ((primary.senderCount ?? 0) >= target.replicas.length && own.isReceiving === undefined)
        return target.isStandby ? 'unknown' : 'passed';
      if (own.isReceiving === undefined || behind === undefined) return 'unknown';
      if (behind < SEGMENT && !isRaised) return 'passed';
    }
    // A replica takes what it can from the archive before it streams.
    if (!isRaised && isGaining(name, look) && (behind ?? 0) > NEAR) return 'passed';
    // Paused replay does not ask for more WAL, and so never connects again.
    if (own.isPaused) return lagging({ instance: name, phase: 'paused', behind }, name);
    const { isReceiving } = own;
    return {
      sign: { cause: 'ReplicationBroken', instance: name, isOfSource: false, isReceiving, behind },
      subject: '',
      level: 0,
    };
  };

/** Whether a replica cluster's primary follows its source. */
export const source: Check = (look) => {
  const { primary, target } = look;
  const name = target.primary?.name ?? '';
  if (!target.isStandby || primary.inRecovery === false) return 'passed';
  if (primary.isReceiving === undefined) return 'unknown';
  const behind = distance(primary.written, primary.replayed);
  if (primary.isPaused) return lagging({ instance: name, phase: 'paused', behind });
  const isReplaying = (primary.replayed ?? 0) > (look.trend.written ?? Infinity);
  if (target.mustStream && !primary.isReceiving && !isReplaying)
    return { sign: { cause: 'ReplicationBroken', instance: name, isOfSource: true }, subject: '', level: 0 };
  if (behind === undefined && isLate(primary.replayAge, primary.applyDelay, look)) return 'unknown';
  // After an idle spell, the last commit is old although the next has only just arrived.
  const lag = (behind ?? 0) >= SEGMENT ? waitOf(name, primary, primary.replayAge, look) : 0;
  return isLate(lag, primary.applyDelay, look)
    ? lateReplay(primary, { instance: name, behind, lag })
    : 'passed';
};

export function isDelayed(own: Sample, { target, primary }: Pick<Look, 'target' | 'primary'>): boolean {
  return target.applyDelay > 0 || Boolean(own.applyDelay ?? primary.applyDelay);
}

/** A delay keeps the last commit old for as long as it lasts, so only the wait that was seen counts. */
function waitOf(name: string, own: Sample, age: number | undefined, look: Look): number | undefined {
  if (age === undefined || look.isRaised || !isDelayed(own, look)) return age;
  const awaited = look.trend.awaited?.[name];
  return awaited && (own.replayed ?? Infinity) < awaited.position
    ? Math.min(age, look.now - awaited.since)
    : 0;
}

function isLate(lag: number | undefined, ownDelay: number | undefined, { target, isRaised }: Look): boolean {
  const delay = Math.max(target.applyDelay, ownDelay ?? 0);
  return (lag ?? 0) - delay > target.thresholds.lag / (isRaised ? 2 : 1);
}

function lagOf(name: string, sender: Sender | undefined, look: Look): Verdict {
  const { primary, samples, target, isRaised } = look;
  const own = samples.get(name) ?? {};
  const behind = behindOf(name, look);
  if (own.isPaused) return lagging({ instance: name, phase: 'paused', behind }, name);
  if (behind === undefined)
    return look.trend.wasLevel && endOf(primary) === look.trend.written ? 'passed' : 'unknown';
  if (behind === 0 || (!isRaised && isCatchingUp(name, behind, look))) return 'passed';

  const unflushed = sender?.unflushed ?? distance(endOf(primary), own.written) ?? 0;
  const lag = sender?.replayLag ?? waitOf(name, own, lagByPosition(own, behind, look), look);
  const ownDelay = own.applyDelay ?? primary.applyDelay;
  const hasDelay = isDelayed(own, look);
  const isFar = (hasDelay ? unflushed : behind) >= target.thresholds.lagSize / (isRaised ? 2 : 1);
  const isShippedLate = unflushed > 0 && (sender?.flushLag ?? 0) > target.thresholds.lag;
  if (!isFar && !isShippedLate && !isLate(lag, ownDelay, look)) return 'passed';
  return unflushed * 2 > behind || (hasDelay && !isLate(lag, ownDelay, look))
    ? lagging({ instance: name, phase: 'shipping', behind, lag })
    : lateReplay(own, { instance: name, behind, lag });
}

/** The last commit's age alone would take an idle primary, or one long transaction, for lag. */
function lagByPosition(own: Sample, behind: number, { trend, now }: Look): number | undefined {
  const age = own.replayedCommitAt === undefined ? own.replayAge : now - own.replayedCommitAt;
  if (trend.written === undefined) return behind >= SEGMENT ? age : undefined;
  return (own.replayed ?? Infinity) < trend.written ? (age ?? now - (trend.at ?? now)) : undefined;
}

/** Replay waits only for a query that is older than the WAL that it is at. */
function blockerOn({ sessions = [] }: Sample, lag = Infinity): Lag['blocker'] {
  const oldest = largest(sessions, ({ oldestTransaction }) => oldestTransaction);
  return (oldest?.oldestTransaction ?? 0) > lag / 2 ? oldest : undefined;
}

function lateReplay(own: Sample, gap: Pick<Lag, 'instance' | 'behind' | 'lag'>): Failure {
  const sign = { ...gap, phase: 'replay', blocker: blockerOn(own, gap.lag) } as const;
  return own.isPaused === undefined
    ? { ...lagging({ ...sign, mayBePaused: true }), subject: 'unsure', candidates: ['replay', 'paused'] }
    : lagging(sign);
}

function lagging(sign: Omit<Lag, 'cause'>, pod?: string): Failure {
  const level = Math.log10(Math.max(sign.behind ?? 0, SEGMENT));
  return { sign: { cause: 'ReplicationLagging', ...sign }, subject: sign.phase, level, pod };
}
