// A change that the webhook accepts keeps a running database from starting again.
import type { Fault } from '../../../fault.ts';
import { allOf, hasRestarted, inEvent, inLog } from '../../../signs.ts';

/** A running server refuses a bad file and carries on, so it takes a restart to bring it down. */
const changeAndRestart = (postgresql, refusal) => async (db) => {
  await db.change({ postgresql });
  await db.until('the reload to be refused', () => inLog(refusal)(db));
  await db.kubectl('delete', 'pod', 'pg-1');
};

const BAD_VALUE = /invalid value for parameter/;
const BAD_METHOD = /invalid authentication method/;
const GOOD_RULE = 'host app app 10.0.0.0/8 scram-sha-256';

export const configuration: Record<string, Fault> = {
  'bad-parameter': {
    truth: "Set work_mem to '64mb', which PostgreSQL refuses, then deleted the only pod.",
    kind: 'loud',
    health: ['Down'],
    cause: ['InvalidConfiguration'],
    quote: 'work_mem',
    before: (db) => db.create(),
    inject: changeAndRestart({ parameters: { work_mem: '64mb' } }, BAD_VALUE),
    shows: allOf(hasRestarted('pg-1'), inLog(BAD_VALUE)),
  },
  'bad-hba': {
    truth: "Added a pg_hba line with the method 'scram-sha256', then deleted the only pod.",
    kind: 'loud',
    health: ['Down'],
    cause: ['InvalidConfiguration'],
    quote: 'scram-sha256|pg_hba',
    before: (db) => db.create(),
    inject: changeAndRestart({ pg_hba: ['host app app 10.0.0.0/8 scram-sha256'] }, BAD_METHOD),
    shows: allOf(hasRestarted('pg-1'), inLog(BAD_METHOD)),
    values: () => ({ RULE: GOOD_RULE, INDEX: '0' }),
  },
  'bad-hba-pending': {
    truth:
      "Added a pg_hba line with the method 'scram-sha256'; the reload was refused, and the next restart would fail.",
    kind: 'silent',
    health: ['Degraded'],
    cause: ['InvalidConfiguration'],
    quote: 'scram-sha256|pg_hba',
    before: (db) => db.create(),
    inject: (db) => db.change({ postgresql: { pg_hba: ['host app app 10.0.0.0/8 scram-sha256'] } }),
    shows: inLog(BAD_METHOD),
    values: () => ({ RULE: GOOD_RULE, INDEX: '0' }),
    isMended: async (db) => (await db.sql('pg-1', 'select count(error) from pg_hba_file_rules')) === '0',
  },
  'preload-library-missing': {
    truth: 'Added timescaledb, which the image lacks, to shared_preload_libraries of two running instances.',
    kind: 'loud',
    health: ['Degraded'],
    cause: ['InvalidConfiguration', 'ImageIncompatible'],
    quote: 'timescaledb',
    before: (db) => db.create({ instances: 2 }),
    inject: (db) => db.change({ postgresql: { shared_preload_libraries: ['timescaledb'] } }),
    shows: allOf(hasRestarted('pg-2'), inLog(/could not access file .{1,4}timescaledb/)),
  },
  'startup-probe-too-short': {
    truth: 'Gave the only instance a startup probe that allows it one second.',
    kind: 'loud',
    health: ['Down'],
    cause: ['StartupTimeout'],
    quote: 'startup probe|Startup probe',
    before: (db) => db.create(),
    inject: (db) => db.change({ probes: { startup: { periodSeconds: 1, failureThreshold: 1 } } }),
    shows: allOf(hasRestarted('pg-1'), inEvent(/failed startup probe/)),
  },
};
