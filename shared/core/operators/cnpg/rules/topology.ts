// Too many primaries, or too few replicas for a commit to return.
import type { Database } from '../../../diagnosis/database.ts';
import { forDatabase, type DatabaseRule, type RuleResult } from '../../../diagnosis/rule.ts';
import { streamBroken } from '../../../diagnosis/rules/replication.ts';
import { activityOf } from '../../../diagnosis/spells.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl } from '../../../diagnosis/wording.ts';
import { unreadySince } from '../../../model/pods.ts';
import { counted } from '../../../text/plain.ts';
import { instant, MINUTE } from '../../../text/time.ts';
import { namesOf, releaseCommits } from '../recipes/standbys.ts';
import type { CnpgSnapshot } from '../schemas.ts';
import { isFirstStart } from '../scraping.ts';

/** A former primary calls itself one until it is rewound, but is not ready meanwhile. */
const splitBrain: DatabaseRule<CnpgSnapshot> = (database) => {
  const { instances, snapshot, ref, operator } = database;
  const { instancesReportedState: reported, currentPrimaryTimestamp } = snapshot.resource.status;
  const primaries = instances.filter(({ name, ready }) => ready && reported?.[name]?.isPrimary);
  const stray = primaries.find(({ isPrimary }) => !isPrimary);
  // The operator does not refresh this part of the status during a switchover.
  if (primaries.length < 2 || !stray || database.switchover || operator.suspended) return undefined;
  const timelines = primaries.map(
    ({ name }) => `${name} is a primary on timeline ${reported?.[name]?.timeLineID ?? 'unknown'}`,
  );
  return {
    cause: 'SplitBrain',
    object: ref,
    what: `${namesOf(primaries)} each act as the primary, and may take different writes`,
    evidence: [{ source: `Status of ${ref.kind}/${ref.name}`, text: timelines.join(', ') }],
    fix: [
      step(
        'read',
        `Save the data of ${stray.name}, which the operator has not chosen: the commits that only it has will be discarded.`,
        `${kubectl(database, `exec ${stray.name} -c ${database.container} -- pg_dumpall`)} > ${stray.name}-rescued-"$(date +%s)".sql`,
      ),
      step(
        'destructive',
        'Delete its pod. It is rewound at its next start, and follows the primary.',
        kubectl(database, `delete pod ${stray.name}`),
      ),
    ],
    since: Math.max(
      instant(currentPrimaryTimestamp),
      ...primaries.map(({ pod }) => (pod ? unreadySince(pod) : 0)),
    ),
    undated: true,
    outage: true,
  };
};

/** With `minSyncReplicas` or a preferred durability, the operator lowers the number by itself. */
const syncReplicasMissing: DatabaseRule<CnpgSnapshot> = (database) => {
  const { instances, snapshot, ref } = database;
  const synchronous = snapshot.resource.spec.postgresql?.synchronous;
  if (!synchronous?.number || synchronous.dataDurability === 'preferred') return undefined;
  if (!database.serving || database.isStandby || database.switchover) return undefined;
  // No object says whether a standby outside the cluster is connected.
  const outside = [...(synchronous.standbyNamesPre ?? []), ...(synchronous.standbyNamesPost ?? [])].length;
  const replicas = instances.filter(({ isPrimary }) => !isPrimary);
  const cutOff = new Map(
    replicas.flatMap((replica) => {
      const stream = streamBroken(replica, database);
      return stream && isCurrent(stream, database) ? [[replica, stream] as const] : [];
    }),
  );
  const missing = replicas.filter((replica) => !replica.ready || cutOff.has(replica));
  const ready = replicas.length - missing.length;
  const shortBy = synchronous.number - outside - ready;
  if (shortBy <= 0 || isFirstStart(database)) return undefined;

  const lostAt = missing
    .map((each) => cutOff.get(each)?.since ?? (each.pod ? unreadySince(each.pod) : database.progressedAt))
    .sort((a, b) => b - a);
  const primary = instances.find(({ isPrimary }) => isPrimary)?.pod;
  const isRolling = database.activity === 'Restarting' || database.activity === 'Upgrading';
  const states = missing.map(
    (each) =>
      `; ${each.name} is ${each.fenced ? 'fenced' : cutOff.has(each) ? 'not streaming' : 'not ready'}`,
  );
  const [stream] = cutOff.values();
  return {
    cause: 'SyncReplicasMissing',
    object: ref,
    what: `commits hang, because they wait for ${counted(synchronous.number, 'synchronous replica')} and ${ready === 0 ? 'none is' : `only ${ready} ${ready === 1 ? 'is' : 'are'}`} ${stream ? 'streaming' : 'ready'}`,
    evidence: [
      {
        source: `Spec of ${ref.kind}/${ref.name}`,
        text: `postgresql.synchronous.number is ${synchronous.number}${states.join('')}`,
      },
      ...(stream?.evidence ?? []),
    ],
    readyLog: stream?.readyLog,
    fix: releaseCommits(missing, database),
    since: Math.max(lostAt[shortBy - 1] ?? database.progressedAt, primary ? unreadySince(primary) : 0),
    undated: true,
    allowance:
      isRolling || missing.some(({ pod }) => pod?.metadata.deletionTimestamp)
        ? database.shutdownAllowance
        : 0,
    outage: true,
  };
};

/** An attempt to connect that gets no answer takes over two minutes. */
const LONGEST_ATTEMPT = 3 * MINUTE;

/** A log whose next error is overdue may have missed a recovery, which is no ground for a page. */
function isCurrent({ readyLog, seenUntil = Infinity }: RuleResult, database: Database): boolean {
  const { readAt = database.now, spells = [] } = (readyLog && activityOf(database, readyLog)) ?? {};
  const pause = spells.find(({ topic }) => topic === 'stream')?.pause ?? 0;
  return readAt - seenUntil < Math.max(MINUTE, Math.min(pause, LONGEST_ATTEMPT) + MINUTE / 2);
}

export const topologyRules = [
  forDatabase('two primaries', splitBrain),
  forDatabase('synchronous replicas', syncReplicasMissing),
];
