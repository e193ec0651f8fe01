// An instance that has no connection left for a new client, by its metrics or by its log.
import type { Evidence, Fix } from '../../model/diagnosis.ts';
import type { Sessions, SignOf, Symptom } from '../../model/scrapes.ts';
import { SECOND, timestamp, wholeSeconds } from '../../text/time.ts';
import type { Database } from '../database.ts';
import type { DatabaseRule, RuleResult } from '../rule.ts';
import { fromReadyLog } from '../spells.ts';
import { changeSpec, step } from '../steps/spec.ts';
import { isPlainName, psql } from '../steps/sql.ts';
import { describeSessions, fromSymptom, scraped, symptomsOf } from '../symptoms.ts';
import { poolerSightings, sightings } from './ready-logs.ts';

/** The exporter may answer from a cache that is this old. */
const CACHED_FOR = 30 * SECOND;

export const connectionsExhausted: DatabaseRule = (database) => {
  const [symptom] = symptomsOf(database, 'ConnectionsExhausted');
  const logged = fromLog(database);
  if (symptom) return fromMetrics(symptom, logged, database);
  const { checked = [], readAt = 0, unread = [] } = database.snapshot.scrapes ?? {};
  const isSeenOver =
    logged?.isOfPrimary &&
    checked.includes('connections') &&
    unread.length === 0 &&
    readAt - CACHED_FOR > (logged.seenUntil ?? Infinity);
  return isSeenOver ? undefined : logged;
};

function fromLog(database: Database): (RuleResult & { isOfPrimary: boolean }) | undefined {
  const [refused] = sightings(database, 'logins');
  // A client can bring about that SQLSTATE alone, through the limit of its own role or database.
  const confirmed =
    sightings(database, 'slots').find(({ instance }) => instance === refused?.instance) ??
    poolerSightings(database, 'slots')[0];
  if (!refused || !confirmed) return undefined;
  const { instance, log, trouble } = refused;
  return {
    ...fromReadyLog(log, trouble),
    cause: 'ConnectionsExhausted',
    what: `${instance.name} refuses new clients, because all its connections are taken`,
    evidence: [...confirmed.trouble.evidence, ...trouble.evidence],
    fix: freeConnections(instance.name, database),
    isOfPrimary: instance.isPrimary,
  };
}

function fromMetrics(
  symptom: Symptom<SignOf<'ConnectionsExhausted'>>,
  logged: RuleResult | undefined,
  database: Database,
): RuleResult {
  const { pod, sign } = symptom;
  const { refusal, usage } = sign;
  const [holder] = usage?.holders ?? [];
  const state =
    refusal || (usage && usage.used >= usage.limit)
      ? 'refuses new clients, because all its connections are taken'
      : 'is about to refuse new clients, because nearly all its connections are taken';
  // After a sudden rush, the last count says little of who holds them now.
  const isTelling = usage && holder && usage.used * 2 >= usage.limit;
  const held = isTelling
    ? `; ${describeSessions(holder)} ${refusal ? 'last held' : 'holds'} ${holder.count} of ${usage.limit}`
    : '';
  const counts: Evidence[] = usage
    ? [
        scraped(
          symptom,
          `${usage.used} of ${usage.limit} connections were in use${refusal ? ` when last read, at ${wholeSeconds(timestamp(usage.at))}` : ''}${usage.holders.map((each) => `; ${each.count} by ${describeSessions(each)}`).join('')}`,
        ),
      ]
    : [];
  const own = fromSymptom(database, symptom);
  return {
    ...own,
    since: Math.min(own.since, logged?.since ?? Infinity),
    what: `${pod} ${state}${held}`,
    evidence: [...(refusal ? [scraped(symptom, refusal)] : []), ...counts, ...(logged?.evidence ?? [])],
    fix: freeConnections(pod, database, isTelling ? holder : undefined, usage?.limit),
  };
}

function freeConnections(pod: string, database: Database, holder?: Sessions, limit?: number): Fix[] {
  const clients = "FROM pg_stat_activity WHERE backend_type = 'client backend'";
  const named = holder && isPlainName(holder.application) ? holder.application : undefined;
  const [whose, own] = named ? [` of ${named}`, ` AND application_name = '${named}'`] : ['', ''];
  const end = (text: string, condition: string): Fix =>
    step(
      'disruptive',
      text,
      psql(database, pod, `SELECT count(pg_terminate_backend(pid)) ${clients}${own} AND ${condition}`),
    );
  const unchanged = "state_change < now() - interval '30 seconds'";
  const ending =
    holder?.state === 'active'
      ? end(
          `If the first step shows that the sessions${whose} are stuck, end those whose query has run for 30 seconds. Their transactions are rolled back.`,
          `state = 'active' AND ${unchanged}`,
        )
      : holder?.state.startsWith('idle in')
        ? end(
            `End the sessions${whose} that have sat in a transaction for 30 seconds, which rolls those back. Have the application end its transactions.`,
            `state LIKE 'idle in transaction%' AND ${unchanged}`,
          )
        : end(
            `End the sessions${whose} that have been idle for 30 seconds, and shrink that application's pool.`,
            `state = 'idle' AND ${unchanged}`,
          );
  return [
    step(
      'read',
      'See who holds them.',
      psql(
        database,
        pod,
        `SELECT application_name, usename, state, wait_event, count(*) ${clients} GROUP BY 1, 2, 3, 4 ORDER BY 5 DESC`,
      ),
    ),
    ending,
    changeSpec(database, 'Or allow more connections, which restarts every instance. Each takes memory.', {
      parameters: { max_connections: limit ? String(Math.ceil(limit / 5) * 10) : '<VALUE>' },
    }),
  ];
}
