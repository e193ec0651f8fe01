// Members that run, and yet do not follow. PostgreSQL often logs to files there, so Patroni's word is all.
import type { Cause } from '../../model/causes.ts';
import type { Evidence, Fix } from '../../model/diagnosis.ts';
import { containersOf, runningContainer, lastActiveAt } from '../../model/pods.ts';
import { adviceFor } from '../../diagnosis/advice.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';
import { currentLogOf, explainLogs } from '../../diagnosis/evidence.ts';
import type { DatabaseRule, InstanceRule } from '../../diagnosis/rule.ts';
import { lostCopy } from '../../diagnosis/steps/lost-data.ts';
import { onlyIf } from '../../diagnosis/steps/spec.ts';
import { refTo } from '../../diagnosis/wording.ts';
import { HOUR, instant, latest, MINUTE } from '../../text/time.ts';
import type { PatroniHost } from './host.ts';
import {
  describeMember,
  isStreaming,
  tellsReplicationState,
  type Member,
  type PatroniPod,
} from './member.ts';
import { listMembers } from './patronictl.ts';

/** A replica replays what it has, and what the archive has, before it streams. */
const CATCH_UP = 15 * MINUTE;
/** In a pod this young, replay from the archive that advances is still the first catching up. */
const YOUNG = 6 * HOUR;
/** Positions are rounded down, so this is more than one GiB. */
const FAR_BEHIND_GIB = 2;

/** What a log can say that tells why a running replica does not follow. */
const REASONS: Cause[] = ['WALUnavailable', 'TimelineDiverged', 'ReplicationBroken', 'DiskFull'];

export const memberOf = ({ pod }: { pod?: PatroniPod }): Member | undefined => pod?.patroni;

/** How a replica has lost its leader, if it has. Before Patroni 3.0.4 only its timeline and position tell. */
export function howLost(replica: Member, leader: Member): 'timeline' | 'stream' | 'position' | undefined {
  if (replica.state !== 'running' || isStreaming(replica)) return undefined;
  if (replica.timeline && leader.timeline && replica.timeline !== leader.timeline) return 'timeline';
  if (tellsReplicationState(replica)) return 'stream';
  return (leader.walGiB ?? 0) - (replica.walGiB ?? Infinity) >= FAR_BEHIND_GIB ? 'position' : undefined;
}

export function isLost(instance: Instance, instances: Instance[]): boolean {
  const leader = instances.find(({ isPrimary, ready }) => isPrimary && ready);
  const member = memberOf(instance);
  return Boolean(leader && member && !instance.isPrimary && howLost(member, memberOf(leader) ?? {}));
}

export function patroniSays(instance: Instance): Evidence[] {
  const member = memberOf(instance);
  return member ? [{ source: `Patroni's status on Pod/${instance.name}`, text: describeMember(member) }] : [];
}

/** A watcher sees the state change. A single look has only the annotation's last change, which any progress renews. */
function notFollowingSince({ pod }: Instance, member: Member, database: Database): number {
  const { phaseChangedAt, movedAt } = database.snapshot.witnessed;
  const witnessed = latest(phaseChangedAt ?? movedAt);
  const isYoung = pod !== undefined && database.now - lastActiveAt(pod) < YOUNG;
  return Math.max(database.progressedAt, witnessed, isYoung || !witnessed ? instant(member.changedAt) : 0);
}

function fromLog({ pod }: Instance, database: Database, since: number): ReturnType<typeof explainLogs> {
  const container = pod && containersOf(pod).find(({ name }) => name === database.container);
  const requests = pod && container ? [currentLogOf(pod, container, since - CATCH_UP)] : [];
  const explanation = explainLogs(database, requests, 'run');
  const isReason = explanation.known && REASONS.includes(explanation.known.cause);
  return isReason ? explanation : { ...explanation, known: undefined, evidence: [] };
}

export const replicaLost =
  (host: PatroniHost): InstanceRule =>
  (instance, database) => {
    const { name, pod, ready, isPrimary } = instance;
    const leader = database.instances.find((each) => each.isPrimary);
    const member = memberOf(instance);
    if (!database.serving || !pod || isPrimary || !leader || !member) return undefined;
    // Under a readiness probe, Patroni 4 calls a replica unready for not streaming.
    const isRunning = runningContainer(pod, database.container);
    if (!ready && (!isRunning || pod.metadata.deletionTimestamp)) return undefined;
    const ofLeader = memberOf(leader) ?? {};
    const how = howLost(member, ofLeader);
    if (!how) return undefined;

    const since = notFollowingSince(instance, member, database);
    const { known, evidence, logs } = fromLog(instance, database, since);
    const meaning = {
      timeline: `is on timeline ${member.timeline} and does not follow ${leader.name}, which is on timeline ${ofLeader.timeline}`,
      stream: `does not stream from ${leader.name}`,
      position: `lacks more than a GiB of the WAL of ${leader.name}`,
    }[how];
    const isCopyLost = known ? known.cause !== 'ReplicationBroken' : how === 'timeline';
    const cause = known?.cause ?? (isCopyLost ? 'TimelineDiverged' : 'ReplicationBroken');
    return {
      cause,
      object: refTo('Pod', pod),
      what: `${name} ${known?.meaning ?? meaning}`,
      evidence: [...evidence, ...patroniSays(instance), ...patroniSays(leader)],
      fix: [
        ...host.readServerLog(instance, database),
        ...(isCopyLost
          ? adviceFor(known ?? { cause }, instance, database)
          : [
              ...adviceFor(known, instance, database),
              ...onlyIf(`it reaches ${leader.name} and still does not follow`, lostCopy(instance, database)),
            ]),
      ],
      since,
      stepLimit: !known && (member.replication_state || how === 'position') ? CATCH_UP : undefined,
      logs,
    };
  };

/** The annotations tell how far a replica has received, and need no access to the pods. */
export const replicaFarBehind: InstanceRule = (instance, database) => {
  const leader = database.instances.find(({ isPrimary, ready }) => isPrimary && ready);
  const member = memberOf(instance);
  if (!leader || !instance.pod || !instance.ready || !member || !isStreaming(member)) return undefined;
  const behind = (memberOf(leader)?.walGiB ?? 0) - (member.walGiB ?? Infinity);
  if (behind < FAR_BEHIND_GIB || database.snapshot.scrapes?.checked.includes(`replica/${instance.name}`))
    return undefined;
  return {
    cause: 'ReplicationLagging',
    object: refTo('Pod', instance.pod),
    what: `${instance.name} lacks more than a GiB of the WAL of ${leader.name}; a failover to it would lose commits`,
    evidence: [...patroniSays(instance), ...patroniSays(leader)],
    fix: [
      listMembers(database, 'See whether its lag grows or shrinks.'),
      {
        text: `Slow the writes down, or give ${instance.name} a faster disk or network. It catches up by itself.`,
        risk: 'change',
      },
    ],
    since: database.progressedAt,
    undated: true,
    background: true,
  };
};

/** A standby cluster's leader that neither streams nor has an archive to read. */
export const sourceLost =
  (host: PatroniHost): InstanceRule =>
  (instance, database) => {
    const member = memberOf(instance);
    if (!instance.pod || !instance.ready || member?.role !== 'standby_leader') return undefined;
    if (!tellsReplicationState(member) || member.replication_state) return undefined;
    const since = notFollowingSince(instance, member, database);
    const { known, evidence, logs } = fromLog(instance, database, since);
    return {
      cause: known?.cause ?? 'ReplicationBroken',
      object: refTo('Pod', instance.pod),
      what: `${instance.name} ${known?.meaning ?? 'does not stream from the database that it follows'}`,
      evidence: [...evidence, ...patroniSays(instance)],
      fix: [
        ...host.readServerLog(instance, database),
        ...adviceFor(known, instance, database),
        {
          text: `Correct the ${database.recipes.fields.restoreSource}, and give the replication user the same password as on the source.`,
          risk: 'change',
        },
      ],
      since,
      logs,
    };
  };

export function releaseCommits(database: Database, relax: string | undefined): Fix[] {
  return [
    listMembers(database, 'Bring a replica back. Commits go on as soon as one streams.'),
    {
      text: 'If that takes too long, let commits through without a standby. Until one is back, they exist on the leader alone.',
      command: relax,
      risk: 'change',
    },
  ];
}

/** In strict mode Patroni keeps asking for a synchronous standby when there is none. */
export const noSyncStandby =
  (host: PatroniHost): DatabaseRule =>
  (database) => {
    const { instances, serving, ref } = database;
    const relax = host.relaxStrictSync(database);
    const replicas = instances.filter(({ isPrimary }) => !isPrimary);
    if (!relax || !serving || database.isStandby) return undefined;
    if (replicas.some((replica) => replica.ready && !isLost(replica, instances))) return undefined;
    const states = replicas.map(({ name, pod, ready }) =>
      ready ? `${name} does not stream` : pod ? `${name} is not running as a replica` : `${name} has no pod`,
    );
    return {
      cause: 'SyncReplicasMissing',
      object: ref,
      what: 'its commits hang, because they need a synchronous standby and no replica streams',
      evidence: [
        {
          source: `Members of ${ref.kind}/${ref.name}`,
          text: `synchronous_mode_strict is on, and ${states.join(', ') || 'there is no replica'}`,
        },
      ],
      fix: releaseCommits(database, relax),
      since: Math.max(
        ...replicas.map((replica) => notFollowingSince(replica, memberOf(replica) ?? {}, database)),
        database.progressedAt,
      ),
      outage: true,
    };
  };
