// Replication as the instances' statistics show it.
import { HEAD, metricsOf, MiB } from '../harness/support/instances.ts';
import { Scraped, sized } from '../harness/support/scraped.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

const pair = (spec?) => new Scraped(sized({ instances: 2, ...spec }));
const sound = { 'pg-1': { senders: { 'pg-2': {} } } };
const cutOff = { 'pg-1': {}, 'pg-2': { isReplica: true, isReceiving: false, written: HEAD - 20 * MiB } };
const late = (sender, replica = {}) => ({
  'pg-1': { senders: { 'pg-2': sender } },
  'pg-2': { isReplica: true, ...replica },
});
const commandsOf = ({ fix }) => fix.map(({ command = '' }) => command).join('\n');

describe('what is read', () => {
  test("of a sound database, only the primary's metrics", async () => {
    const db = pair();
    expect(await db.after(3, late({ behind: 8192, lag: 0.2 }))).toBe('Healthy');
    expect(db.reads).toEqual(['pg-1 metrics']);
  });

  test('both statuses when a replica is missing', async () => {
    const db = pair();
    await db.after(1, cutOff);
    expect(db.reads).toEqual(['pg-1 metrics', 'pg-1 status', 'pg-2 status']);
  });

  test.each([
    ['cannot be read', new Error('refused')],
    ['lack the default queries', 'cnpg_collector_up 1\ncnpg_collector_pg_wal{value="size"} 5e7\n'],
  ])('the status, which is enough, when the metrics %s', async (_, metrics) => {
    expect(await pair().after(4, { 'pg-1': { ...sound['pg-1'], metrics } })).toBe('Healthy');
    expect(await pair().after(4, { ...cutOff, 'pg-1': { metrics } })).toBe('Degraded/ReplicationBroken');
  });

  test('nothing during a switchover', async () => {
    const db = pair();
    db.world.cluster.status.targetPrimary = 'pg-2';
    await db.after(1, cutOff);
    expect(db.reads).toEqual([]);
  });
});

describe('a replica that the primary does not list', () => {
  test('is broken after the grace period, and sound when it is back', async () => {
    const db = pair();
    expect(await db.after(2, cutOff)).toBe('Healthy');
    expect(await db.after(1, cutOff)).toBe('Degraded/ReplicationBroken');
    expect(db.finding.evidence[0].text).toBe(
      'pg-2 is not among the standbys; it has no WAL receiver; it lacks 20 MiB of WAL',
    );
    expect(await db.after(1, sound)).toBe('Healthy');
  });

  test('is not, if only the cached metrics miss it', async () => {
    const stale = { metrics: metricsOf(), senders: { 'pg-2': {} } };
    expect(await pair().after(5, { 'pg-1': stale })).toBe('Healthy');
  });

  test('is not, while it gains on the primary from the archive', async () => {
    const db = pair();
    await db.after(20, (minute) => ({
      'pg-1': {},
      'pg-2': { ...cutOff['pg-2'], written: 1000 * MiB + minute * 100 * MiB },
    }));
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test('stays broken while the archive brings it a segment now and then', async () => {
    const db = pair();
    await db.after(3, cutOff);
    db.verdicts = [];
    await db.after(12, (minute) => ({
      'pg-1': {},
      'pg-2': { ...cutOff['pg-2'], written: HEAD - (minute % 5) * 40 * MiB },
    }));
    expect(db.verdicts).toEqual(['Degraded/ReplicationBroken']);
  });

  test('is left alone if it is fenced', async () => {
    const db = pair();
    db.world.cluster.metadata.annotations = { 'cnpg.io/fencedInstances': '["pg-2"]' };
    expect(await db.after(5, cutOff)).toBe('Healthy');
  });
});

describe('lag', () => {
  test.each([
    [
      'shipping',
      { behind: 300 * MiB, unflushed: 290 * MiB, lag: 200 },
      {},
      /300 MiB and 3m 20s behind, because WAL does not reach it.*lose commits/,
    ],
    ['replay', { behind: 300 * MiB, lag: 200 }, {}, /does not replay it fast enough/],
    [
      'a query',
      { behind: MiB, lag: 200 },
      { sessions: [{ application: 'reports', state: 'active', seconds: 500 }] },
      /wait for a query of application "reports"/,
    ],
    ['a pause', { behind: MiB, lag: 9 }, { isPaused: true }, /its replay is paused/],
    ['size alone', { behind: 2000 * MiB, unflushed: 2000 * MiB, state: 'catchup' }, {}, /2 GiB behind/],
  ])('is put down to %s', async (_, sender, replica, words) => {
    const db = pair();
    expect(await db.after(5, late(sender, replica))).toBe('Healthy');
    expect(await db.after(1, late(sender, replica))).toBe('Degraded/ReplicationLagging');
    expect(db.finding.summary).toMatch(words);
  });

  const behind = (replica) => late({ behind: 300 * MiB, lag: 200 }, replica);
  const withoutStatus = behind({ status: new Error('timed out') });

  test('may be a pause, if the status cannot be read', async () => {
    const [{ finding: unsure }, { finding: sure }] = [
      await pair().once(withoutStatus),
      await pair().once(behind({})),
    ];
    expect(unsure.summary).toContain('or its replay is paused');
    expect(commandsOf(unsure)).toContain('pg_wal_replay_resume');
    expect(JSON.stringify(sure)).not.toMatch(/paused|resume/);
  });

  test('is not put down to a query alone, nor is that ended unchecked, if the status cannot be read', async () => {
    const sessions = [{ application: 'reports', state: 'active', seconds: 500 }];
    const { finding } = await pair().once(behind({ sessions, status: new Error('timed out') }));
    expect(finding.summary).toMatch(/a query of application "reports".*, or its replay is paused/);
    expect(finding.fix.find(({ command }) => command?.includes('pg_terminate_backend')).text).toMatch(
      /^If it waits for a lock/,
    );
  });

  test('is no pause once the status says so, even if it cannot be read again', async () => {
    const db = pair();
    await db.after(6, withoutStatus);
    expect(db.finding.summary).toContain('or its replay is paused');
    for (const replies of [behind({}), withoutStatus]) {
      await db.after(1, replies);
      expect(db.finding.summary).not.toContain('paused');
    }
  });

  test('stays a pause while the status cannot be read, and not after that', async () => {
    const db = pair();
    await db.after(6, behind({ isPaused: true }));
    await db.after(3, withoutStatus);
    expect(db.finding.summary).toContain('because its replay is paused');
    await db.after(1, behind({}));
    expect(db.finding.summary).not.toContain('paused');
  });

  test('is told anew, with the pause in doubt, if it grows tenfold while the status cannot be read', async () => {
    const db = pair();
    await db.after(6, behind({ isPaused: true }));
    await db.after(1, late({ behind: 4096 * MiB, lag: 900 }, { status: new Error('timed out') }));
    expect(db.finding.summary).toMatch(/4 GiB.*, or its replay is paused/);
    expect(db.verdicts).toEqual(['Healthy', 'Degraded/ReplicationLagging']);
  });

  test.each([
    ['an idle primary', {}, late({ behind: 0, lag: 900 })],
    [
      'a delay in the spec',
      { postgresql: { parameters: { recovery_min_apply_delay: '1h' } } },
      late({ behind: 3000 * MiB, lag: 3620 }),
    ],
    [
      "a delay of the replica's own",
      {},
      late({ behind: 3000 * MiB, lag: 3620 }, { settings: { recovery_min_apply_delay: 3.6e6 } }),
    ],
    ['a replica that catches up', {}, (minute) => late({ behind: (4000 - minute * 100) * MiB, lag: 500 })],
    ['spikes', {}, (minute) => (minute % 5 ? late({ behind: 500 * MiB, lag: 200 }) : sound)],
  ])('is not %s', async (_, spec, instances) => {
    const db = pair(spec);
    await db.after(20, instances);
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test('beyond a configured delay is lag all the same', async () => {
    const db = pair({ postgresql: { parameters: { recovery_min_apply_delay: '5min' } } });
    expect(await db.after(6, late({ behind: 30 * MiB, lag: 900 }))).toBe('Degraded/ReplicationLagging');
  });
});

describe('commits', () => {
  const required = { postgresql: { synchronous: { method: 'any', number: 1, dataDurability: 'required' } } };
  const waiting = { ...cutOff, 'pg-1': { sync: 1 } };

  test('hang when the only standby is Ready and cut off, which comes second', async () => {
    const db = pair(required);
    expect(await db.after(3, waiting)).toBe('Down/SyncReplicasMissing');
    expect(db.findings.map(({ cause }) => cause)).toEqual(['SyncReplicasMissing', 'ReplicationBroken']);
    // A preferred durability would go on counting a replica that is Ready.
    expect(commandsOf(db.finding)).toContain('{"synchronous":null}');
  });

  test('hang under minSyncReplicas too', async () => {
    const { verdict, finding } = await pair({ minSyncReplicas: 1, maxSyncReplicas: 1 }).once(waiting);
    expect(verdict).toBe('Down/SyncReplicasMissing');
    expect(commandsOf(finding)).toContain('{"minSyncReplicas":0,"maxSyncReplicas":0}');
  });

  test('are reported once when the objects show the same', async () => {
    const db = pair(required);
    db.world.cluster.metadata.annotations = { 'cnpg.io/fencedInstances': '["pg-2"]' };
    await db.after(4, waiting);
    expect(db.findings.map(({ cause }) => cause)).toEqual(['SyncReplicasMissing']);
  });

  test.each([
    ['a standby streams', required, { 'pg-2': {} }, 'Healthy'],
    [
      'a listed standby from outside streams',
      { postgresql: { synchronous: { number: 1, standbyNamesPre: ['dr'] } } },
      { dr: {} },
      'Degraded/ReplicationBroken',
    ],
    ['only a stranger streams', required, { debezium: {} }, 'Down/SyncReplicasMissing'],
  ])('when %s', async (_, spec, senders, verdict) => {
    expect(await pair(spec).after(4, { ...cutOff, 'pg-1': { sync: 1, senders } })).toBe(verdict);
  });
});

describe('a replica cluster', () => {
  const following = (source) =>
    new Scraped(
      sized({ replica: { enabled: true, source: 'main' }, externalClusters: [{ name: 'main', ...source }] }),
    );
  const alone = { 'pg-1': { isReplica: true, isReceiving: false, replayAge: 7200 } };

  test('that is fed from an archive needs no WAL receiver', async () => {
    expect(await following({ barmanObjectStore: {}, connectionParameters: {} }).after(10, alone)).toBe(
      'Healthy',
    );
  });

  test('that only streams does', async () => {
    const db = following({ connectionParameters: { host: 'main-rw' } });
    expect(await db.after(3, alone)).toBe('Degraded/ReplicationBroken');
    expect(await db.after(1, { 'pg-1': { isReplica: true } })).toBe('Healthy');
  });

  const waiting = { isReplica: true, replayAge: 4 * 3600, replayed: HEAD - 32 * MiB };

  test('whose replay is paused stays so while its status cannot be read', async () => {
    const db = following({});
    expect(await db.after(7, { 'pg-1': { ...waiting, isPaused: true } })).toBe('Degraded/ReplicationLagging');
    expect(await db.after(3, { 'pg-1': { ...waiting, status: new Error('timed out') } })).toBe(
      'Degraded/ReplicationLagging',
    );
  });

  test('with a delay is not late after an idle spell, until it has waited for longer', async () => {
    const db = new Scraped(sized({ replica: { enabled: true, minApplyDelay: '1h' } }));
    expect((await db.once({ 'pg-1': waiting })).verdict).toBe('Healthy');
    expect(await db.after(60, { 'pg-1': waiting })).toBe('Healthy');
    expect(await db.after(10, { 'pg-1': waiting })).toBe('Degraded/ReplicationLagging');
  });

  test('has its own replicas watched too', async () => {
    const db = pair({ replica: { enabled: true } });
    const instances = {
      'pg-1': { isReplica: true, senders: { 'pg-2': {} } },
      'pg-2': { ...waiting, isPaused: true },
    };
    expect(await db.after(7, instances)).toBe('Degraded/ReplicationLagging');
  });
});

test('a replica that is far behind and gains next to nothing is lagging', async () => {
  const crawling = (minute) => late({ behind: 3000 * MiB - minute * MiB, lag: 900 });
  expect(await pair().after(8, crawling)).toBe('Degraded/ReplicationLagging');
});

test('commits that hang under minSyncReplicas go on hanging while the metrics cannot be read', async () => {
  const db = pair({ minSyncReplicas: 1 });
  expect(await db.after(4, { ...cutOff, 'pg-1': { sync: 1 } })).toBe('Down/SyncReplicasMissing');
  expect(await db.after(3, { ...cutOff, 'pg-1': { metrics: new Error('timed out') } })).toBe(
    'Down/SyncReplicasMissing',
  );
});

describe('under Patroni', () => {
  const STREAMING = { replication_state: 'streaming' };
  const members = () => new Scraped(new ZalandoWorld().member(0, {}).member(1, STREAMING));
  const reply = (body) => ({ status: JSON.stringify({ state: 'running', timeline: 2, ...body }) });
  const leader = (location) =>
    reply({
      xlog: { location },
      replication: [{ application_name: 'pg-1', state: 'streaming', sync_state: 'async' }],
    });
  const replica = (xlog) =>
    reply({
      ...STREAMING,
      xlog: {
        received_location: HEAD,
        replayed_location: HEAD,
        replayed_timestamp: '2026-11-01 10:00:00.5+00:00',
        ...xlog,
      },
    });

  test('an idle leader is no lag, and is all that is read', async () => {
    const db = members();
    expect(await db.after(10, { 'pg-0': leader(HEAD), 'pg-1': replica() })).toBe('Healthy');
    expect(db.reads).toEqual(['pg-0 status']);
  });

  test('a long transaction that the replica keeps up with is no lag', async () => {
    const db = members();
    await db.after(10, (minute) => {
      const at = HEAD + minute * 500 * MiB;
      return {
        'pg-0': leader(at),
        'pg-1': replica({ received_location: at, replayed_location: at - 40 * MiB }),
      };
    });
    expect(db.verdicts).toEqual(['Healthy']);
  });

  test('paused replay is found on the replica', async () => {
    const db = members();
    expect(
      await db.after(6, (minute) => ({
        'pg-0': leader(HEAD + minute * MiB),
        'pg-1': replica({ paused: true }),
      })),
    ).toBe('Degraded/ReplicationLagging');
    expect(commandsOf(db.finding)).toMatch(/exec pg-1 .*pg_wal_replay_resume/);
  });
});
