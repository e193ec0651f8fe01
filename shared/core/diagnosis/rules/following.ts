// What the primary and its replicas say of replication: who streams, how far behind, and whether commits return.
import type { Fix } from '../../model/diagnosis.ts';
import type { SignOf, Symptom } from '../../model/scrapes.ts';
import { unreadySince } from '../../model/pods.ts';
import { counted } from '../../text/plain.ts';
import { formatBytes } from '../../text/size.ts';
import { formatDuration } from '../../text/time.ts';
import type { Database, Instance } from '../database.ts';
import type { DatabaseRule, InstanceRule, RuleResult } from '../rule.ts';
import { readyLogOf, servingSince } from '../spells.ts';
import { onlyIf, step } from '../steps/spec.ts';
import { psql } from '../steps/sql.ts';
import { describeSessions, fromSymptom, scraped, symptomsOf } from '../symptoms.ts';
import { kubectl, readLog } from '../wording.ts';
import { followsArchive, openPath } from './replication.ts';

/** A replica connects a few seconds after it, or its primary, has started. */
function startedAt(instances: Instance[], database: Database): number {
  const times = instances.map(({ pod }) => (pod ? unreadySince(pod) : database.progressedAt));
  return Math.max(servingSince(database), database.progressedAt, ...times);
}

export const notFollowing: InstanceRule = (instance, database) => {
  const symptom = symptomsOf(database, 'ReplicationBroken', 'ReplicationLagging').find(
    ({ sign, check }) => sign.instance === instance.name && instance.isPrimary === (check === 'source'),
  );
  if (!symptom || !instance.ready || !database.serving) return undefined;
  const { sign } = symptom;
  return sign.cause === 'ReplicationBroken'
    ? broken({ ...symptom, sign }, instance, database)
    : lagging({ ...symptom, sign }, instance, database);
};

function broken(
  symptom: Symptom<SignOf<'ReplicationBroken'>>,
  instance: Instance,
  database: Database,
): RuleResult | undefined {
  const { isOfSource, isReceiving, behind } = symptom.sign;
  const { name, pod } = instance;
  const log = readyLogOf(pod, database);
  // Without two positions, only the log tells that it still catches up from the archive.
  const isPaceUnknown = behind === undefined || database.snapshot.scrapes?.isSingleLook;
  if (isPaceUnknown && log && followsArchive(database, log)) return undefined;
  const facts = [
    isOfSource
      ? `${name} has no WAL receiver, and no archive to follow`
      : `${name} is not among the standbys`,
    isReceiving === false && !isOfSource && 'it has no WAL receiver',
    behind && `it lacks ${formatBytes(behind)} of WAL`,
  ];
  return {
    ...fromSymptom(database, symptom, startedAt([instance], database)),
    object: { kind: 'Pod', name },
    what: `${name} does not stream from ${isOfSource ? 'the database that it follows' : 'the primary'}, and falls behind although it is Ready`,
    evidence: [scraped(symptom, facts.filter(Boolean).join('; '))],
    fix: [
      ...(log ? [{ ...readLog(database, log), text: 'See what its WAL receiver says.' }] : []),
      ...openPath(instance, database),
    ],
  };
}

function lagging(
  symptom: Symptom<SignOf<'ReplicationLagging'>>,
  { name }: Instance,
  database: Database,
): RuleResult {
  const { phase, behind, lag, blocker, mayBePaused } = symptom.sign;
  const gap = [behind && formatBytes(behind), lag && formatDuration(lag)].filter(Boolean).join(' and ');
  const why = {
    paused: 'its replay is paused',
    shipping: 'WAL does not reach it fast enough',
    replay: blocker
      ? `its replay seems to wait for a query of ${describeSessions(blocker)}`
      : 'it has the WAL and does not replay it fast enough',
  }[phase];
  const consequence =
    phase === 'shipping' ? 'a failover to it would lose commits' : 'its readers see old data';
  return {
    ...fromSymptom(database, symptom),
    object: { kind: 'Pod', name },
    what: `${name} ${gap ? `is ${gap}` : 'falls'} behind, because ${why}${mayBePaused ? ', or its replay is paused' : ''}; ${consequence}`,
    evidence: [
      scraped(
        symptom,
        phase === 'paused'
          ? `WAL replay is paused on ${name}`
          : `${name} has not replayed the last ${gap} of WAL`,
      ),
    ],
    fix: catchUp(symptom.sign, database),
  };
}

function catchUp(
  { instance: name, phase, blocker, mayBePaused, lag = 0 }: SignOf<'ReplicationLagging'>,
  database: Database,
): Fix[] {
  const resume = step(
    'change',
    'Resume replay, unless someone has paused it to rescue data that the primary has lost.',
    psql(database, name, 'SELECT pg_wal_replay_resume()'),
  );
  if (phase === 'paused') return [resume];
  const node = step(
    'read',
    `See which nodes they run on, and check the disk and the network of ${name}'s.`,
    kubectl(database, `get pods ${database.instances.map((each) => each.name).join(' ')} -o wide`),
  );
  if (phase === 'shipping')
    return [
      node,
      step(
        'change',
        `Slow the writes down, or give ${name} a faster disk or network. It catches up by itself.`,
      ),
    ];
  const waits =
    "SELECT backend_type, usename, wait_event, now() - xact_start AS age FROM pg_stat_activity WHERE xact_start IS NOT NULL OR backend_type = 'startup'";
  const seconds = Math.max(10, Math.floor(lag / 2000));
  const ending = `SELECT pid, usename, pg_terminate_backend(pid) FROM pg_stat_activity WHERE pg_is_in_recovery() AND backend_type = 'client backend' AND xact_start < now() - interval '${seconds} seconds'`;
  return [
    step('read', 'See what replay, the startup process, waits for.', psql(database, name, waits)),
    ...onlyIf('it waits in RecoveryPause', mayBePaused ? [resume] : []),
    step(
      'disruptive',
      `${blocker && !mayBePaused ? 'End' : 'If it waits for a lock or a recovery conflict, end'} the old queries on ${name}. A lower max_standby_streaming_delay would cancel them by itself.`,
      psql(database, name, ending),
    ),
    step('change', `If it stays behind, slow the writes down, or give ${name} a faster disk or more CPU.`),
  ];
}

export const commitsHang: DatabaseRule = (database) => {
  const [symptom] = symptomsOf(database, 'SyncReplicasMissing');
  const primary = database.instances.find(({ isPrimary }) => isPrimary);
  if (!symptom || !database.serving || database.switchover || primary?.name !== symptom.pod) return undefined;
  const { required, streaming } = symptom.sign;
  const missing = database.instances.filter(({ name, isPrimary }) => !isPrimary && !streaming.includes(name));
  const count = streaming.length;
  const absent =
    missing.length > 0
      ? `; ${missing.map(({ name }) => name).join(' and ')} ${missing.length > 1 ? 'are' : 'is'} not`
      : '';
  const isRolling = database.activity === 'Restarting' || database.activity === 'Upgrading';
  return {
    ...fromSymptom(database, symptom, startedAt(missing, database)),
    object: database.ref,
    what: `commits hang, because they wait for ${counted(required, 'synchronous replica')} and ${count === 0 ? 'none is' : `only ${count} ${count === 1 ? 'is' : 'are'}`} streaming`,
    evidence: [
      scraped(
        symptom,
        `synchronous_standby_names asks for ${required}, and ${count} ${count === 1 ? 'is' : 'are'} connected as synchronous${absent}`,
      ),
    ],
    fix: database.recipes.releaseCommits?.(missing, database) ?? [],
    background: false,
    outage: true,
    allowance:
      isRolling || missing.some(({ pod }) => pod?.metadata.deletionTimestamp)
        ? database.shutdownAllowance
        : 0,
  };
};
