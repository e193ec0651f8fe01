// `incidents` and `report` over a state that holds 10,000 incidents of 1,000 databases.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { auditHandler } from '../../../functions/audit/handler.ts';
import { afterSnapshot } from '../../../functions/classify/transitions.ts';
import { createEvent, stableId } from '../../../shared/core/model/events.ts';
import { DAY, HOUR, MINUTE, timestamp } from '../../../shared/core/text/time.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { openForWriting } from '../../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../../shared/platform/store/sqlite.ts';
import {
  importDatabases,
  importIncidents,
  keepSignOfLife,
} from '../../../shared/platform/store/summaries.ts';
import { PGWHY } from '../support/cli.ts';
import { snapshotOf } from '../support/hosted.ts';
import { quantile } from '../support/usage.ts';

const [DATABASES, EACH, OPEN] = [1000, 10, 50];
const CAUSES = ['CrashLoop', 'OutOfMemory', 'DiskFull', 'NodeLost'];
const RUNS = 15;
const site = 'bench';

/** The audit function writes the state, as it does under `run`. Returns the id of an incident. */
async function seed(dir) {
  const file = openForWriting(dir, site);
  const store = sqliteStore(file.sqlite);
  const audit = auditHandler(store.audit, () => undefined);
  const message = { site, order: { epoch: 1, sequence: 1 }, snapshot: snapshotOf('crashing', 0) };
  const sample = afterSnapshot(undefined, message, configSchema.parse({ incidents: { settle: 0 } }));
  const start = Date.now() - 29 * DAY;
  let count = 0;
  const emit = (type, at, detail) =>
    audit(createEvent(type, { site, id: `${count++}`, time: timestamp(at) }, detail));

  file.sqlite.exec('BEGIN');
  await importDatabases(store, site).then(() => importIncidents(store, site));
  for (let time = start; time < Date.now(); time += HOUR)
    await keepSignOfLife(store.audit, site, { run: Math.floor(time / (3 * DAY)), time, tolerance: HOUR });
  for (let index = 0; index < DATABASES; index++) {
    const database = {
      operator: 'cnpg',
      namespace: `team-${index % 30}`,
      name: `pg-${index}`,
      uid: crypto.randomUUID(),
    };
    const diagnosed = (at, health) => emit('diagnosis.changed', at, { database, health, summary: health });
    await diagnosed(start, 'Healthy');
    let incident;
    for (let nth = 1; nth <= EACH; nth++) {
      const at = start + nth * 2.8 * DAY + index * 31_017;
      const [startedAt, endsAt] = [timestamp(at), at + (1 + ((index + nth) % 40)) * MINUTE];
      const finding = {
        ...sample.incidents.incident.finding,
        since: startedAt,
        cause: CAUSES[(index + nth) % 4],
      };
      const id = stableId(index, nth);
      incident = { id, database, revision: 1, startedAt, openedAt: startedAt, health: 'Down', finding };
      await diagnosed(at, 'Down');
      await emit('incident.opened', at, { incident });
      if (nth === EACH && index < OPEN) break;
      incident = {
        ...incident,
        revision: 2,
        ending: { as: 'recovered', at: timestamp(endsAt), summary: 'Serving.' },
      };
      await diagnosed(endsAt, 'Healthy');
      await emit('incident.closed', endsAt + MINUTE, { incident });
    }
    await store.databases.put(
      site,
      database.uid,
      { ...sample, database, incidents: { incident }, outbox: [] },
      0,
    );
  }
  file.sqlite.exec('COMMIT; PRAGMA wal_checkpoint(TRUNCATE)');
  file.close();
  return stableId(DATABASES / 2, 1);
}

function timed(args) {
  const startedAt = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { env: {}, maxBuffer: 1 << 26 });
  const time = performance.now() - startedAt;
  if (status !== 0) throw new Error(String(stderr));
  return { time, stdout };
}

export async function records(report) {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-bench-'));
  const pgwhy = (line) => timed([PGWHY, ...line.split(' '), '--state-dir', dir]);
  try {
    const id = await seed(dir);
    const { incidents } = JSON.parse(pgwhy('report -o json').stdout).total;
    if (incidents !== DATABASES * EACH) throw new Error(`the report counts ${incidents} incidents`);
    for (const line of [
      'incidents',
      'incidents --since 30d',
      'incidents --since 30d -o json',
      'report',
      `report ${id}`,
    ]) {
      // In turns, so that both meet the same noise.
      const pairs = Array.from({ length: RUNS }, () => [pgwhy(line).time, timed(['-e', '0']).time]);
      const [own, baseline] = [0, 1].map((side) =>
        quantile(
          pairs.map((pair) => pair[side]),
          0.5,
        ),
      );
      report.ratio(`pgwhy ${line.replace(id, 'ID')}, 10,000 incidents`, 'ms', own, baseline, 10);
    }
  } finally {
    rmSync(dir, { recursive: true });
  }
}
