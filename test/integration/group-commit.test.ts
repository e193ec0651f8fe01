// What a crash or a full disk does to writes that share a transaction. A second connection sees what a restart would.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { LocalBus } from '../../shared/platform/bus/local.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import { groupCommit } from '../../shared/platform/store/group-commit.ts';
import {
  openForReading,
  openForWriting,
  openInMemory,
  statePath,
} from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import { sqliteWorkLog } from '../../shared/platform/store/work.ts';
import { storeContract } from '../harness/support/store-contract.ts';

const ACTION = { actor: 'test', action: 'test', outcome: 'done', reason: '' };
const record = (id, reason = '') => ({ ...ACTION, id, reason, site: 's', time: '2026-01-01T00:00:00Z' });

let dir, file, reader, losses, transactions, store;
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'pgwhy-state-'));
  [file, reader, losses] = [openForWriting(dir, 's'), openForReading(dir), []];
  transactions = groupCommit(file.sqlite, (error) => losses.push(error.code));
  store = sqliteStore(file.sqlite, transactions);
});
afterEach(() => {
  for (const each of [reader, file]) each.close();
  rmSync(dir, { recursive: true });
});
const survivors = (table) => reader.sqlite.prepare(`SELECT count(*) AS n FROM ${table}`).get().n;

describe('the store', () => {
  storeContract(() => {
    const { sqlite } = openInMemory();
    return sqliteStore(
      sqlite,
      groupCommit(sqlite, (error) => losses.push(error)),
    );
  });
});

test('the writes of one turn are read at once, and committed together', async () => {
  for (const id of ['a', 'b']) await store.audit.append(record(id));
  expect([await store.audit.has('s', 'b'), survivors('audit')]).toEqual([true, 0]);
  await transactions.committed();
  expect(survivors('audit')).toBe(2);
});

test.each([
  ['leases', { until: 0 }],
  ['deliveries', {}],
  ['rebuilds', { rebuilds: [], outbox: [] }],
])('a write to %s survives once it has returned, and so does all before it', async (table, value) => {
  await store.audit.append(record('a'));
  await store[table].put('s', 'key', value, 0);
  expect([survivors('audit'), survivors('items')]).toEqual([1, 1]);
});

test('no consumer gets an event that a crash could undo, and stopping leaves nothing uncommitted', async () => {
  const seen = [];
  const bus = new LocalBus(sqliteWorkLog(file.sqlite, transactions), { handled() {} });
  bus.start([{ id: 'audit', subscription: 'audit', handler: async () => seen.push(survivors('work')) }]);
  const publishing = bus.publish([actionEvent('s', ACTION)]);
  expect(bus.backlog()).toBe(1);
  await publishing;
  await bus.stop();
  expect([seen, survivors('work')]).toEqual([[1], 0]);
});

test('a full disk that undoes earlier writes is reported, and nothing is written after it', async () => {
  await store.audit.append(record('kept'));
  await transactions.committed();
  file.sqlite.exec('PRAGMA max_page_count = 1');
  await store.audit.append(record('undone'));
  await expect(store.audit.append(record('large', 'x'.repeat(100_000)))).rejects.toThrow(/full/);
  await expect(transactions.committed()).rejects.toThrow(/full/);
  await expect(store.audit.append(record('late'))).rejects.toThrow(/full/);
  expect([losses, survivors('audit')]).toEqual([['SQLITE_FULL'], 1]);
});

test('a locked file refuses a write, and takes it later', async () => {
  const other = new Database(statePath(dir));
  file.sqlite.exec('PRAGMA busy_timeout = 0');
  other.exec('BEGIN IMMEDIATE');
  await expect(store.leases.put('s', 'key', { until: 0 }, 0)).rejects.toMatchObject({ code: 'SQLITE_BUSY' });
  other.exec('ROLLBACK');
  other.close();
  expect([await store.leases.put('s', 'key', { until: 0 }, 0), losses]).toEqual([true, []]);
});
