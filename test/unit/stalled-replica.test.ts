// What the instances' positions add to a rebuild's guards, and what `auto` asks of a replica that is Ready.
import { candidatesIn, contextOf } from '../../shared/core/rebuild/candidate.ts';
import { failing, GUARDS, runGuards } from '../../shared/core/rebuild/guards.ts';
import { STALL_GUARDS } from '../../shared/core/rebuild/stall.ts';
import { HEAD, MiB } from '../harness/support/instances.ts';
import * as make from '../harness/support/objects.ts';
import { Scraped, sized } from '../harness/support/scraped.ts';
import { ago, NOW } from '../harness/support/world.ts';

const STUCK_AT = 3 * 16 * MiB + 96;
const REMOVED =
  'could not receive data from WAL stream: ERROR:  requested WAL segment 000000010000000000000003 has already been removed';

async function objections({ spec = {}, primary = {}, replica = {}, record = {}, stall = {} } = {}) {
  const db = new Scraped(sized({ instances: 3, ...spec }));
  const line = JSON.parse(make.logLine.postgres('FATAL', REMOVED));
  Object.assign(line.record, record);
  db.world.logs = {
    'pg-1': '',
    'pg-3': '',
    'pg-2': [20, 10, 0].map((age) => JSON.stringify({ ...line, ts: ago(age) })).join('\n'),
  };
  const { snapshot } = await db.once({
    'pg-1': primary instanceof Error ? primary : { senders: { 'pg-3': {} }, ...primary },
    'pg-2':
      replica instanceof Error
        ? replica
        : { isReplica: true, isReceiving: false, written: STUCK_AT, ...replica },
  });
  const candidate = candidatesIn(contextOf(snapshot, db.settings))[1];
  const checks = runGuards([...GUARDS, ...STALL_GUARDS], {
    ...candidate,
    stall: { position: STUCK_AT, since: NOW - 660_000, ...stall },
  });
  return failing(checks).map(({ name }) => name);
}

test('every guard passes when the log and the status agree, replay stands still and there is no archive', async () => {
  expect(await objections()).toEqual([]);
});

test.each([
  ["the replica's status cannot be read", { replica: new Error('refused') }, 'log-and-status'],
  ["the primary's cannot", { primary: new Error('refused') }, 'log-and-status'],
  [
    'replay is past that segment',
    { replica: { written: HEAD - MiB }, stall: { position: HEAD - MiB } },
    'log-and-status',
  ],
  [
    'a session wrote the words',
    { record: { backend_type: 'client backend', user_name: 'app' } },
    'log-and-status',
  ],
  ['replay has moved', { stall: { position: STUCK_AT - 8 } }, 'stood-still'],
  ['it has not stood for long', { stall: { since: NOW - 60_000 } }, 'stood-still'],
  ['there is an object store', { spec: { backup: { barmanObjectStore: {} } } }, 'no-archive'],
  ['there is a plugin', { spec: { plugins: [{ name: 'barman-cloud.cloudnative-pg.io' }] } }, 'no-archive'],
  ['the primary lists it as streaming', { primary: { senders: { 'pg-2': {}, 'pg-3': {} } } }, 'mendable'],
  ['it is not in recovery', { replica: { isReplica: false } }, 'replica'],
  ['the primary is', { primary: { isReplica: true } }, 'primary-stable'],
  ['it is ahead of the primary', { primary: { written: STUCK_AT - 8 } }, 'no-unique-data'],
  ['it is on another timeline', { primary: { timeline: 2 } }, 'no-unique-data'],
  ['it holds another database', { replica: { systemID: '1' } }, 'no-unique-data'],
  [
    'the other replica is Ready and does not stream',
    { spec: { minSyncReplicas: 1 }, primary: { senders: {} } },
    'quorum',
  ],
])('it is held back if %s', async (_, change, guard) => {
  expect(await objections(change)).toContain(guard);
});
