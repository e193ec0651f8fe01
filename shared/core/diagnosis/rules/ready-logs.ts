// Trouble that a serving instance, or a ready pooler, shows only in its log.
import { CAUSES } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { recognise } from '../../logs/recognise.ts';
import type { Topic } from '../../logs/topics.ts';
import { MINUTE } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import type { DatabaseRule, LogRequest } from '../rule.ts';
import { fromReadyLog, ongoing, readyLogOf, servingSince, type Ongoing } from '../spells.ts';
import { readLog } from '../wording.ts';
import { archiveCauseIn } from './archiving.ts';

interface Sighting {
  instance: Instance;
  log: LogRequest;
  trouble: Ongoing;
}

/** The primary first, and then the replicas by how long they have had it. */
export function sightings(database: Database, topic: Topic): Sighting[] {
  if (!database.serving || !database.snapshot.isThorough) return [];
  return database.instances
    .flatMap((instance) => {
      const log = instance.ready && !instance.fenced ? readyLogOf(instance.pod, database) : undefined;
      const trouble = log && ongoing(database, log, topic);
      return log && trouble ? { instance, log, trouble } : [];
    })
    .sort(
      (a, b) =>
        Number(b.instance.isPrimary) - Number(a.instance.isPrimary) || a.trouble.since - b.trouble.since,
    );
}

export function poolerSightings(database: Database, topic: Topic): Omit<Sighting, 'instance'>[] {
  if (!database.serving) return [];
  return database.snapshot.poolerPods
    .flatMap((pod) => {
      const log = readyLogOf(pod, database);
      const trouble = log && ongoing(database, log, topic, servingSince(database));
      return log && trouble ? { log, trouble } : [];
    })
    .sort((a, b) => a.trouble.since - b.trouble.since);
}

export const reloadRefused: DatabaseRule = (database) => {
  const [seen] = sightings(database, 'reload');
  if (!seen) return undefined;
  const { instance, log, trouble } = seen;
  // The same file stops a start, and the steps for that are the ones to follow.
  const line = trouble.line.replace(/^LOG: (\S+\.conf) was not reloaded/, 'FATAL: could not load $1');
  const known = recognise([line], 'run', database.logs)?.signature;
  return {
    ...fromReadyLog(log, trouble),
    cause: 'InvalidConfiguration',
    what: `${instance.name} has refused a change to its configuration, and will not start with it`,
    fix: [
      ...adviceFor({ cause: 'InvalidConfiguration', advice: known?.advice, line }, undefined, database),
      { ...readLog(database, log), text: 'Restart no instance until its log shows a reload without errors.' },
    ],
  };
};

export const writesFail: DatabaseRule = (database) => {
  const [seen] = sightings(database, 'disk');
  if (!seen) return undefined;
  const { instance, log, trouble } = seen;
  return {
    ...fromReadyLog(log, trouble),
    cause: 'DiskFull',
    what: `${instance.name} has no space left on its volume`,
    fix: adviceFor({ cause: 'DiskFull', line: trouble.line }, instance, database),
  };
};

/** For when the operator has no condition for archiving, or has not updated it. */
export const archiverFails: DatabaseRule = (database) => {
  const [seen] = database.archivingFailure ? [] : sightings(database, 'archiving');
  if (!seen?.instance.isPrimary) return undefined;
  const { instance, log, trouble } = seen;
  const error = ongoing(database, log, 'repeated error');
  const known = error && archiveCauseIn(error.line, database);
  return {
    ...fromReadyLog(log, trouble),
    cause: known?.cause ?? 'ArchivingFailing',
    what: `WAL archiving fails${known ? `: ${instance.name} ${known.meaning}` : ''}`,
    evidence: [...(error?.evidence ?? []), ...trouble.evidence],
    fix: [
      ...adviceFor(known ?? { cause: 'ObjectStoreAccessFailed' }, undefined, database),
      readLog(database, log),
    ],
    grace: CAUSES.ArchivingFailing.grace,
  };
};

export const specNotApplied: DatabaseRule = (database) => {
  const [seen] = sightings(database, 'reconciling');
  if (!seen) return undefined;
  const { instance, log, trouble } = seen;
  const { line } = trouble;
  const known = (['run', 'archive'] as const)
    .map((during) => recognise([line], during, database.logs)?.signature)
    .find((signature) => signature && !CAUSES[signature.cause].mendedByRebuild);
  const unknown: Fix = {
    text: 'Correct what the error names. If it began with a change to the spec, undo that change.',
    risk: 'change',
  };
  return {
    ...fromReadyLog(log, trouble),
    cause: known?.cause ?? 'OperatorError',
    what: `${instance.name} ${known ? `${known.meaning}, and so ` : ''}cannot apply the spec`,
    fix: [
      ...(known ? adviceFor({ ...known, line }, undefined, database) : [unknown]),
      readLog(database, log),
    ],
    allowance: 3 * MINUTE,
  };
};

export const poolerCannotServe: DatabaseRule = (database) => {
  const [seen] = poolerSightings(database, 'pooler');
  if (!seen) return undefined;
  const { log, trouble } = seen;
  const [, what, text] = POOLER_FAILURES.find(([pattern]) => pattern.test(trouble.line)) ?? UNREACHABLE;
  return {
    ...fromReadyLog(log, trouble),
    cause: 'PoolerFailing',
    what: `pooler pod ${log.pod} ${what}, although it is Ready`,
    fix: [{ text, risk: 'change' }, readLog(database, log)],
  };
};

type PoolerFailure = [RegExp, what: string, advice: string];

const UNREACHABLE: PoolerFailure = [
  /^/,
  'cannot connect to PostgreSQL',
  "Let the pooler's pods resolve and reach the database's Service, which must have a ready instance of the pooler's type.",
];
const POOLER_FAILURES: PoolerFailure[] = [
  [
    /no more connections allowed/,
    'refuses new clients',
    "Raise PgBouncer's max_client_conn, or add pooler instances.",
  ],
  [
    /query_wait_timeout/,
    'gives up on clients that wait for a connection',
    "End the long transactions that hold its connections, or raise PgBouncer's default_pool_size.",
  ],
  [
    /login|auth_query|SCRAM|TLS|SSL/,
    'cannot log in to PostgreSQL',
    'Give the pooler what it logs in with: its role and lookup function in PostgreSQL, and a password or certificate that PostgreSQL accepts.',
  ],
];
