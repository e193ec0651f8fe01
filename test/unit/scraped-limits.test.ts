// Volumes, slots, connections and transaction IDs as the primary's statistics show them, and what cannot be read.
import { metricsOf, MiB, REFUSED } from '../harness/support/instances.ts';
import * as make from '../harness/support/objects.ts';
import { Scraped, sized } from '../harness/support/scraped.ts';
import { ago } from '../harness/support/world.ts';

const on = (primary) => ({ 'pg-1': primary });
const slot = (held, more = {}) =>
  on({ wal: (held + 32) * MiB, slots: { old: { held: held * MiB, ...more } } });
const data = (size) => on({ data: size * MiB, wal: 0 });
const stepsOf = ({ fix }) =>
  fix.map(({ risk, text, command = '' }) => `[${risk}] ${text} ${command}`).join('\n');
const UNREADABLE = on(new Error('connect ETIMEDOUT'));

describe('a slot', () => {
  test('under a limit that cannot be read opens nothing', async () => {
    const db = new Scraped(sized({ postgresql: { parameters: { max_slot_wal_keep_size: '400MB' } } }));
    expect(
      await db.after(8, on({ slots: { old: { held: 300 * MiB } }, metrics: new Error('timed out') })),
    ).toBe('Healthy');
  });

  test('whose reader comes back is no longer offered for dropping', async () => {
    const db = new Scraped();
    await db.after(7, slot(400));
    await db.after(1, slot(400, { isActive: true }));
    expect(db.finding.summary).toContain('read too slowly');
    expect(stepsOf(db.finding)).not.toContain('pg_drop_replication_slot');
  });

  test('is named with what it holds and the time that is left', async () => {
    const db = new Scraped();
    expect(await db.after(6, (minute) => slot(300 + 10 * minute))).toBe('Degraded/SlotRetainsWAL');
    expect(db.finding.summary).toBe(
      'pg is serving, but replication slot old is not being read and holds 350 MiB of WAL, so volume pg-1 (1 GiB) is at least 40% full, with about 1h 1m left at this rate.',
    );
  });

  test.each([
    [
      'physical',
      /\[destructive\] Or drop the slot.*fresh base backup.*pg_drop_replication_slot.* = 'old' AND NOT active AND .*restart_lsn > 377487360/,
    ],
    ['logical', /\[destructive\] Or drop the slot.*lost to it for good/],
  ])('that is %s is dropped only with a word on what is lost', async (type, words) => {
    expect(stepsOf((await new Scraped().once(slot(400, { type }))).finding)).toMatch(words);
  });

  test.each([
    ['a reader is using', sized(), slot(400, { isActive: true })],
    [
      "is a replica's",
      sized({ instances: 2 }),
      on({ senders: { 'pg-2': {} }, slots: { _cnpg_pg_2: { held: 400 * MiB } } }),
    ],
  ])('that %s is not to be dropped', async (_, world, instances) => {
    const { verdict, finding } = await new Scraped(world).once(instances);
    expect(verdict).toBe('Degraded/SlotRetainsWAL');
    expect(stepsOf(finding)).not.toContain('pg_drop_replication_slot');
  });

  test.each([
    ['is polled and holds little', () => slot(20)],
    ['is polled, and gains ground in each turn', (minute) => slot(300 + (minute % 4) * 50)],
    ['has a limit that fits', () => on({ ...slot(400)['pg-1'], settings: { max_slot_wal_keep_size: 500 } })],
  ])('that %s is no trouble', async (_, instances) => {
    const db = new Scraped();
    await db.after(20, instances);
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test('is measured against the WAL volume where there is one', async () => {
    const world = sized({ walStorage: { size: '10Gi' } });
    const claim = make.claim(world.cluster, 'pg-1-wal', 'ready');
    claim.spec.resources.requests.storage = '10Gi';
    world.add(claim, {
      phase: 'Bound',
      capacity: { storage: '10Gi' },
    });
    expect((await new Scraped(world).once(slot(900))).verdict).toBe('Healthy');
    expect((await new Scraped(world).once(slot(3000))).finding.summary).toContain('volume pg-1-wal (10 GiB)');
  });
});

describe('a chain reads root first', () => {
  test('from a slot to a filling volume', async () => {
    const { findings } = await new Scraped().once(
      on({ data: 700 * MiB, wal: 220 * MiB, slots: { old: { held: 200 * MiB } } }),
    );
    expect(findings.map(({ cause }) => cause)).toEqual(['SlotRetainsWAL']);
    expect(findings[0].summary).toMatch(/slot old .* so volume pg-1 \(1 GiB\) is at least 89% full/);
  });

  test('from failing archiving to a filling volume', async () => {
    const world = sized();
    world.cluster.status.conditions = [
      { type: 'ContinuousArchiving', status: 'False', message: 'exit status 2', lastTransitionTime: ago(90) },
    ];
    const { findings } = await new Scraped(world).once(on({ wal: 850 * MiB, unarchived: 800 * MiB }));
    expect(findings.map(({ cause }) => cause)).toEqual(['ArchivingFailing']);
    expect(findings[0].summary).toMatch(
      /WAL archiving fails, so volume pg-1 .* 800 MiB of WAL wait to be archived/,
    );
    expect(stepsOf(findings[0])).toMatch(/If you need more time, enlarge pg-1 to 2Gi/);
  });

  test('from a slot to a full volume, which is enlarged before the slot can be dropped', async () => {
    const db = new Scraped();
    await db.after(6, slot(700));
    db.world.pods[0].status = make.crashLooping({ exitCode: 4, at: ago(-6) });
    expect(await db.after(4, UNREADABLE)).toBe('Down/SlotRetainsWAL');
    expect(db.finding.summary).toMatch(/slot old is not being read .*, so pg-1 has no disk space left/);
    expect(stepsOf(db.finding)).toMatch(/^\[change\] Enlarge pg-1.*pg_drop_replication_slot/s);
    expect(stepsOf(db.finding).match(/patch pvc/g)).toHaveLength(1);
  });
});

describe('a volume', () => {
  test('that is nearly full is reported once, and ends well below the threshold', async () => {
    const db = new Scraped();
    expect(await db.after(6, data(830))).toBe('Degraded/DiskFilling');
    const { incidents, diagnosis } = (await db.after(1, data(830)), db.state);
    await db.after(10, (minute) => data(minute % 2 ? 790 : 850));
    expect(db.state.diagnosis.conditions).toEqual(diagnosis.conditions);
    expect(db.state.incidents.incident.revision).toBe(incidents.incident.revision);
    expect(await db.after(1, data(500))).toBe('Healthy');
  });

  test('is reported anew when half of its room is gone', async () => {
    const db = new Scraped();
    await db.after(6, data(830));
    await db.after(1, data(940));
    expect(db.finding.summary).toContain('at least 91% full');
  });

  test('that will be full within hours is reported before it is nearly full', async () => {
    const db = new Scraped();
    expect(await db.after(15, (minute) => data(550 + 4 * minute))).toBe('Degraded/DiskFilling');
    expect(db.finding.summary).toMatch(/5\d% full, with about 1h \d+m left at this rate: the databases take/);
  });

  test.each([
    ['grows slowly', (minute) => data(600 + minute / 10)],
    ['takes one load of data', (minute) => data(minute < 7 ? 300 : 700)],
    [
      'has WAL that grows until a checkpoint',
      (minute) => on({ data: 500 * MiB, wal: (minute % 20) * 15 * MiB }),
    ],
    ['holds more than its claim says', () => data(3000)],
    [
      'is over the threshold for a moment, and just under it since',
      (minute) => data(minute === 0 ? 830 : 810),
    ],
  ])('that %s is no trouble', async (_, instances) => {
    const db = new Scraped();
    await db.after(40, instances);
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test('whose storage ignores its size is not judged', async () => {
    const world = sized();
    world.objects.find(({ kind }) => kind === 'PersistentVolumeClaim').metadata.annotations[
      'volume.kubernetes.io/storage-provisioner'
    ] = 'rancher.io/local-path';
    expect((await new Scraped(world).once(data(950))).verdict).toBe('Healthy');
  });
});

describe('connections', () => {
  const held = (count, more = {}) => on({ sessions: [{ application: 'orders', count, ...more }] });

  test('that are nearly all taken name their holder, and a busy server is no trouble', async () => {
    expect((await new Scraped().once(held(80))).verdict).toBe('Healthy');
    expect((await new Scraped().once(held(94))).finding.summary).toMatch(
      /about to refuse.*application "orders" \(role app, idle\) holds 94 of 100/,
    );
  });

  test('that shut the exporter out name the holder at the last scrape that worked', async () => {
    const db = new Scraped();
    await db.after(1, held(70, { state: 'idle in transaction' }));
    expect(await db.after(3, on({ metrics: REFUSED }))).toBe('Degraded/ConnectionsExhausted');
    expect(db.finding.summary).toContain(
      'application "orders" (role app, idle in transaction) last held 70 of 100',
    );
    expect(db.finding.evidence[1].text).toContain('when last read, at 2026-11-02T10:01:00Z');
    expect(stepsOf(db.finding)).toMatch(/application_name = 'orders' AND state LIKE 'idle in transaction%'/);
  });

  test("the limit of one role is not the server's", async () => {
    const metrics = REFUSED.replace('sorry, too many clients already', 'too many connections for role x');
    expect((await new Scraped().once(on({ metrics }))).verdict).toBe('Healthy');
  });

  test.each([`x'; drop table t; --`, '$(reboot)', 'a"} 1\ncnpg_collector_up 0', 'password=hunter2'])(
    'the application name %j reaches no command, and forges nothing',
    async (application) => {
      const { verdict, finding } = await new Scraped().once(held(99, { application }));
      expect(verdict).toBe('Degraded/ConnectionsExhausted');
      expect(stepsOf(finding)).not.toContain('application_name =');
      expect(JSON.stringify(finding)).not.toContain('hunter2');
    },
  );
});

describe('wraparound', () => {
  const old = (more) => on({ xidAge: 1.5e9, ...more });

  test.each([
    [
      'a slot',
      { slots: { cdc: { type: 'logical', xmin: '731' }, young: { isActive: true, xmin: '9' } } },
      /inactive replication slot cdc/,
      /slot_name = 'cdc' AND NOT active AND .* > 750000000/,
    ],
    [
      'a transaction',
      { sessions: [{ application: 'etl', state: 'idle in transaction', seconds: 172_800 }] },
      /"etl" .* open for 2d/,
      /pg_terminate_backend.* > 750000000/,
    ],
    [
      'a standby',
      { senders: { dr: { xminAge: 1.4e9 } } },
      /a query on standby dr/,
      /End the old queries on dr/,
    ],
    ['nothing in sight', {}, /a prepared transaction or an autovacuum/, /pg_prepared_xacts.*vacuumdb/s],
  ])('is put down to %s', async (_, primary, words, steps) => {
    const db = new Scraped();
    expect(await db.after(3, old(primary))).toBe('Degraded/WraparoundRisk');
    expect(db.finding.summary).toMatch(/database app has used 69% of its transaction IDs/);
    expect(db.finding.summary).toMatch(words);
    expect(stepsOf(db.finding)).toMatch(steps);
  });

  test('counts multixacts too', async () => {
    expect((await new Scraped().once(on({ mxidAge: 1.9e9 }))).finding.summary).toContain(
      '88% of its multixact IDs',
    );
  });

  test('is no risk before autovacuum has been told to begin', async () => {
    expect((await new Scraped().once(old({ settings: { autovacuum_freeze_max_age: 1.6e9 } }))).verdict).toBe(
      'Healthy',
    );
  });
});

describe('thresholds', () => {
  const annotated = (own, namespace?) => {
    const world = sized();
    world.cluster.metadata.annotations = own && { 'pgwhy.io/thresholds': own };
    if (namespace)
      world.add({
        kind: 'Namespace',
        metadata: { name: 'db', annotations: { 'pgwhy.io/thresholds': namespace } },
      });
    return new Scraped(world, { postgresMetrics: { thresholds: { volumePercent: 60 } } });
  };

  test.each([
    [undefined, undefined, 'Degraded/DiskFilling'],
    [undefined, 'volumePercent=90', 'Healthy'],
    ['volumePercent=50', 'volumePercent=90', 'Degraded/DiskFilling'],
    [' lag = 5m,volumePercent: 90%\n', undefined, 'Healthy'],
  ])('a database with %j in a Namespace with %j is %s', async (own, namespace, verdict) => {
    const look = await annotated(own, namespace).once(data(720));
    expect([look.verdict, look.snapshot.scrapes.unread]).toEqual([verdict, []]);
  });

  test.each([
    ['volumePercent=190', 'volumePercent=190: expected a number from 1 to 100'],
    ['lag=5', 'lag=5: expected a duration such as 30s, 5m or 1h30m'],
    ['disk=90', expect.stringContaining('NAME is one of volumePercent, fullWithin')],
  ])('%s changes nothing, and is named', async (own, reason) => {
    const { verdict, snapshot } = await annotated(own).once(data(720));
    expect(verdict).toBe('Degraded/DiskFilling');
    expect(snapshot.scrapes.unread).toEqual([
      { source: 'Annotation pgwhy.io/thresholds of Cluster/pg', reason },
    ]);
  });
});

describe('an instance that cannot be read', () => {
  test('opens nothing, even if the scrapes before and after it show the same spike', async () => {
    const db = new Scraped();
    await db.after(1, slot(0));
    await db.after(12, (minute) => (minute % 11 ? UNREADABLE : slot(700)));
    expect(db.verdicts).toEqual(['Healthy']);
  });

  const full = on({ sessions: [{ application: 'orders', count: 95 }] });
  const refusedButCached = on({ metrics: 'cnpg_collector_up 0\n' });
  test.each([
    ['Degraded/SlotRetainsWAL', 5, slot(700), UNREADABLE],
    ['Degraded/ConnectionsExhausted', 2, full, refusedButCached],
  ])('at every other scrape does not put off %s', async (verdict, grace, broken, missed) => {
    const db = new Scraped();
    const by = (minute) => (minute % 2 ? missed : broken);
    await db.after(1, slot(0));
    expect(await db.after(grace, by)).toBe('Healthy');
    expect(await db.after(2, (minute) => by(grace + minute))).toBe(verdict);
  });

  test.each([
    ['twice in a row', [full, UNREADABLE, UNREADABLE, full]],
    ['once, and is then sound', [full, UNREADABLE, slot(0), full]],
    ['when the grace period ends', [full, full, UNREADABLE, slot(0)]],
  ])('%s opens nothing', async (_, scrapes) => {
    const db = new Scraped();
    await db.after(1, slot(0));
    await db.after(scrapes.length, (minute) => scrapes[minute]);
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test.each([
    ['does not answer', UNREADABLE],
    ['answers with a web page', on({ metrics: '<html>', status: '<html>' })],
    [
      'cannot reach PostgreSQL',
      on({
        metrics: 'cnpg_collector_up 0\n',
        status: '{"isPrimary":true,"mightBeUnavailableMaskedError":"no"}',
      }),
    ],
    [
      'fails the query for slots',
      on({
        metrics: `${metricsOf()}cnpg_errors_total{errorUserQueries="pg_replication_slots on db app: x"} 1\n`,
        status: new Error('no'),
      }),
    ],
  ])('resolves nothing when it %s', async (_, instances) => {
    const db = new Scraped();
    await db.after(7, slot(700));
    expect(await db.after(10, instances)).toBe('Degraded/SlotRetainsWAL');
    expect(await db.after(1, slot(0))).toBe('Healthy');
  });

  test.each([
    ['SlotRetainsWAL', sized(), slot(700), slot(0)],
    [
      'SyncReplicasMissing',
      sized({ instances: 2 }),
      { 'pg-1': { sync: 1 } },
      on({ sync: 1, senders: { 'pg-2': {} } }),
    ],
  ])(
    'keeps %s through a restart of pgwhy, until a scrape shows it over',
    async (cause, world, broken, mended) => {
      const db = new Scraped(world);
      await db.after(7, broken);
      const [{ verdict }, { id }] = [db, db.state.incidents.incident];
      expect(verdict).toContain(cause);
      db.verdicts = [];
      db.restart();
      for (const instances of [UNREADABLE, broken, UNREADABLE, broken, broken, broken])
        await db.after(2, instances);
      expect(db.verdicts).toEqual([verdict]);
      expect(db.state.incidents.incident).toMatchObject({ id, revision: expect.any(Number) });
      db.restart();
      expect(await db.after(1, mended)).toBe('Healthy');
    },
  );
});
