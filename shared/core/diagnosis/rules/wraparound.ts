// Transaction or multixact IDs that near the age at which PostgreSQL stops taking writes.
import type { Fix } from '../../model/diagnosis.ts';
import type { SignOf } from '../../model/scrapes.ts';
import { formatDuration, MINUTE } from '../../text/time.ts';
import type { Database } from '../database.ts';
import type { DatabaseRule } from '../rule.ts';
import { step } from '../steps/spec.ts';
import { literal, psql } from '../steps/sql.ts';
import { describeSessions, fromSymptom, scraped, symptomsOf } from '../symptoms.ts';
import { kubectl } from '../wording.ts';
import { lossOf, replicaOf } from './volumes.ts';

type Risk = SignOf<'WraparoundRisk'>;

const millions = (count: number): string => `${Math.round(count / 1e6)} million`;

function holdersOf({ slot, standby, transaction }: Risk): string[] {
  const open = Math.round((transaction?.oldestTransaction ?? 0) / MINUTE) * MINUTE;
  return [
    standby && `a query on standby ${standby}`,
    slot && `the inactive replication slot ${slot.name}`,
    transaction &&
      `a transaction of ${describeSessions(transaction)} that has been open for ${formatDuration(open)}`,
  ].filter((each) => typeof each === 'string');
}

/** The statistics only point at a holder. Each command checks its age, and leaves alone what is not to blame. */
function release(risk: Risk, pod: string, database: Database): Fix[] {
  const { slot, standby, transaction, age, counter } = risk;
  const old = Math.floor(age / 2);
  const isOld =
    counter === 'transaction'
      ? `greatest(age(backend_xid), age(backend_xmin)) > ${old}`
      : "xact_start < now() - interval '10 minutes'";
  const endQueries = (on: string): string =>
    psql(
      database,
      on,
      `SELECT pid, usename, pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND ${isOld} AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)`,
    );
  const replica = slot && replicaOf(slot, database);
  const isOwn = database.instances.some(({ name }) => name === standby);
  return [
    standby &&
      step('disruptive', `End the old queries on ${standby}.`, isOwn ? endQueries(standby) : undefined),
    replica &&
      step(
        'change',
        `Get ${replica.name} to stream again, or replace it. Its slot holds vacuum back until then.`,
      ),
    slot &&
      !replica &&
      step(
        'destructive',
        `If nothing will read ${slot.name} again, drop it. ${lossOf(slot)} The command does nothing unless the slot is inactive and that old.`,
        psql(
          database,
          pod,
          `SELECT slot_name, pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ${literal(slot.name, 'SLOT')} AND NOT active AND greatest(age(xmin), age(catalog_xmin)) > ${old}`,
        ),
      ),
    transaction && step('disruptive', 'End the old transactions, which rolls them back.', endQueries(pod)),
  ].filter((each) => typeof each === 'object');
}

const HOLDERS = [
  "SELECT 'session' AS kind, pid::text AS name, greatest(age(backend_xid), age(backend_xmin)) AS age FROM pg_stat_activity",
  "SELECT 'slot', slot_name::text, greatest(age(xmin), age(catalog_xmin)) FROM pg_replication_slots",
  "SELECT 'prepared', gid, age(transaction) FROM pg_prepared_xacts ORDER BY 3 DESC NULLS LAST LIMIT 5",
].join(' UNION ALL ');

export const wraparoundRisk: DatabaseRule = (database) => {
  const [symptom] = symptomsOf(database, 'WraparoundRisk');
  if (!symptom) return undefined;
  const { pod, sign } = symptom;
  const holders = holdersOf(sign);
  const why =
    holders.length > 0
      ? `vacuum seems held back by ${holders.join(', or by ')}`
      : 'the statistics do not show what holds vacuum back, which may be a slot that is in use, a prepared transaction or an autovacuum that does not finish';
  return {
    ...fromSymptom(database, symptom),
    what: `database ${sign.database} has used ${Math.floor((100 * sign.age) / 2 ** 31)}% of its ${sign.counter} IDs, and writes stop when they run out; ${why}`,
    evidence: [
      scraped(
        symptom,
        `the oldest ${sign.counter} ID in ${sign.database} has an age of ${millions(sign.age)}, of ${millions(2 ** 31)}`,
      ),
    ],
    fix: [
      step(
        'read',
        'See what is oldest. End a prepared transaction with COMMIT PREPARED or ROLLBACK PREPARED.',
        psql(database, pod, HOLDERS),
      ),
      ...release(sign, pod, database),
      step(
        'change',
        'Vacuum every database. It blocks no reads or writes, and takes long on large tables.',
        kubectl(database, `exec ${pod} -c ${database.container} -- vacuumdb -U postgres --all`),
      ),
    ],
  };
};
