// A replica stays Ready when it can no longer follow. These rules go by its log.
import { CAUSES } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { recognise } from '../../logs/recognise.ts';
import { REPLAYING } from '../../logs/topics.ts';
import { MINUTE } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import type { InstanceRule, LogRequest, RuleResult } from '../rule.ts';
import { fromReadyLog, ongoing, progressOf, readyLogOf, restorerLogs, servingSince } from '../spells.ts';
import { lostCopy } from '../steps/lost-data.ts';
import { onlyIf, step } from '../steps/spec.ts';
import { psql } from '../steps/sql.ts';
import { kubectl, readLog } from '../wording.ts';
import { archiveCauseIn } from './archiving.ts';

/** An archive gets a segment at least this often while there are writes, with the usual archive_timeout. */
const ARCHIVE_PACE = 6 * MINUTE;
/** A start or a change of timeline fetches a segment more than once. */
const FETCHES_IN_A_LOOP = 10;

export function followsArchive(database: Database, log: LogRequest): boolean {
  const progress = progressOf(database, log);
  return progress !== undefined && REPLAYING.test(progress.text) && progress.idleFor < ARCHIVE_PACE;
}

export const streamBroken: InstanceRule = (instance, database) => {
  const { name, isPrimary, ready } = instance;
  const log = ready && database.serving ? readyLogOf(instance.pod, database) : undefined;
  if (!log || (isPrimary && !database.isStandby)) return undefined;
  const trouble = ongoing(database, log, 'stream', isPrimary ? 0 : servingSince(database));
  if (!trouble)
    return isPrimary ? archiveUnread(instance, log, database) : replayLoops(instance, log, database);

  const { line } = trouble;
  const known = recognise([line], 'run', database.logs)?.signature;
  // Streaming begins once the archive has brought it near enough.
  if (followsArchive(database, log) && (known?.cause === 'WALUnavailable' || line.startsWith('LOG: ')))
    return undefined;
  const source = isPrimary ? 'the database that it follows' : 'the primary';
  return {
    ...fromReadyLog(log, trouble),
    cause: known?.cause ?? 'ReplicationBroken',
    what: `${name} ${known?.meaning ?? `cannot stream from ${source}`}, and falls behind although it is Ready`,
    fix: [
      ...(known ? adviceFor({ ...known, line }, instance, database) : reconnect(line, instance, database)),
      readLog(database, log),
    ],
    // No retry brings back WAL or a common history, so one line is enough.
    ...(known && CAUSES[known.cause].mendedByRebuild && { seenUntil: undefined }),
  };
};

/** A replica that streams takes nothing from the archive, and one that catches up takes each segment once. */
function replayLoops(instance: Instance, log: LogRequest, database: Database): RuleResult | undefined {
  const trouble = ongoing(database, log, 'same segment', servingSince(database));
  if (!trouble || trouble.count < FETCHES_IN_A_LOOP) return undefined;
  return {
    ...fromReadyLog(log, trouble),
    cause: 'ReplicationBroken',
    what: `${instance.name} fetches one WAL segment again and again, and falls behind although it is Ready`,
    // The end of a log shows only the last few minutes of the loop.
    since: Math.min(trouble.since, instance.behindSince ?? Infinity),
    fix: [
      step(
        'change',
        `Restart ${instance.name}, so that it looks for the primary's timeline anew. Its volume stays.`,
        kubectl(database, `delete pod ${instance.name}`),
      ),
      ...onlyIf('it loops again', lostCopy(instance, database)),
      readLog(database, log),
    ],
  };
}

function archiveUnread(instance: Instance, own: LogRequest, database: Database): RuleResult | undefined {
  const [seen] = [...restorerLogs(database), own].flatMap((log) => {
    const trouble = ongoing(database, log, 'restoring');
    return trouble ? [{ log, trouble }] : [];
  });
  if (!seen) return undefined;
  const { log, trouble } = seen;
  const error = ongoing(database, log, 'repeated error');
  const { line, evidence } = error ?? trouble;
  const known = archiveCauseIn(line, database);
  return {
    ...fromReadyLog(log, trouble),
    cause: known?.cause ?? 'ReplicationBroken',
    what: `${instance.name} cannot fetch WAL from the archive that it follows, and falls behind although it is Ready`,
    evidence: line === trouble.line ? evidence : [...evidence, ...trouble.evidence],
    fix: [
      ...(known
        ? adviceFor(known, undefined, database)
        : [step('change', `Mend what the error names. ${instance.name} tries again by itself.`)]),
      readLog(database, log),
    ],
    grace: CAUSES.ArchivingFailing.grace,
  };
}

/** Says why a replica is not ready, if that is its stream. It gets as long to come up as it would without a reason. */
export function withBrokenStream(
  result: RuleResult,
  log: LogRequest,
  instance: Instance,
  database: Database,
): RuleResult {
  if (instance.isPrimary ? !database.isStandby : !database.serving) return result;
  const trouble = ongoing(database, log, 'stream', instance.isPrimary ? 0 : servingSince(database));
  if (!trouble) return result;
  const isQuoted = ({ text }: { text: string }): boolean =>
    trouble.evidence.some((each) => each.text === text);
  return {
    ...result,
    cause: 'ReplicationBroken',
    what: `${result.what}, and cannot stream from ${instance.isPrimary ? 'the database that it follows' : 'the primary'}`,
    evidence: [...trouble.evidence, ...result.evidence.filter((each) => !isQuoted(each))],
    fix: [...reconnect(trouble.line, instance, database), ...result.fix],
  };
}

function reconnect(line: string, instance: Instance, database: Database): Fix[] {
  const source = instance.isPrimary ? 'the source' : 'the primary';
  const change = (text: string): Fix[] => [
    { text: `${text} ${instance.name} tries again by itself.`, risk: 'change' },
  ];
  const slot = /replication slot "(\w{1,63})" does not exist/.exec(line)?.[1];
  if (slot) return change(`On ${source}, run SELECT pg_create_physical_replication_slot('${slot}', true).`);
  if (/max_wal_senders|too many clients|connection slots/.test(line))
    return change(`Free a connection on ${source}, or raise its max_wal_senders.`);
  if (/certificate|SSL|authentication failed|pg_hba\.conf|role "|permission denied|password/.test(line))
    return change(
      `Have ${source} accept the replication user: its role, certificate or password, and a pg_hba rule.`,
    );
  if (!/could not connect|timeout|closed the connection|receiver "/.test(line))
    return [
      ...change('Mend what the error names.'),
      ...(database.isStandby && instance.isPrimary
        ? []
        : onlyIf('that cannot be done', lostCopy(instance, database))),
    ];
  return openPath(instance, database);
}

export function openPath({ name, isPrimary }: Instance, database: Database): Fix[] {
  const source = isPrimary ? 'the source' : 'the primary';
  const restart = step(
    'disruptive',
    `If no policy explains it, restart ${name}, which gives it a new network interface and WAL receiver. Its volume stays.`,
    // A pod that has become the primary since must not be deleted by a late paste.
    `${psql(database, name, 'SELECT pg_is_in_recovery()')} | grep -qx ' t' && ${kubectl(database, `delete pod ${name}`)}`,
  );
  return [
    step(
      'read',
      `See which network policies lie between ${name} and ${source}.`,
      kubectl(database, 'get networkpolicies'),
    ),
    step(
      'change',
      `Open the path to ${source}'s port, and check that its name resolves. ${name} tries again by itself.`,
    ),
    ...(isPrimary ? [] : [restart]),
  ];
}
