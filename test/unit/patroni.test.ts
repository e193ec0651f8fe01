// What Patroni's labels, annotations and log tell of members whose pods all look well.
import { fingerprint } from '../../forwarder/fingerprint.ts';
import * as make from '../harness/support/objects.ts';
import { ago } from '../harness/support/world.ts';
import { commandsOf, ZalandoWorld } from '../harness/support/zalando.ts';

const STREAMING = { replication_state: 'streaming' };
const GIB = 2 ** 30;
const pair = (replica, leader = {}, spec = {}) => new ZalandoWorld(spec).member(0, leader).member(1, replica);

function stopped(pod, minutes) {
  pod.status.conditions.find(({ type }) => type === 'Ready').status = 'False';
  pod.status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime = ago(minutes);
  pod.status.containerStatuses[0].ready = false;
}

describe('the leader', () => {
  test('a master label on a pod that has long been unready is not believed', async () => {
    const world = new ZalandoWorld({ roles: ['master', 'master'] });
    stopped(world.pods[0], 30);
    const { verdict, finding, Available } = await world.look();
    expect([verdict, finding.object.name]).toEqual(['Degraded/InstancesNotReady', 'pg-0']);
    expect(Available).toBe('True/PrimaryReady');
  });

  test('nor is one on a pod whose PostgreSQL has stopped', async () => {
    const world = pair({}, { state: 'start failed' });
    expect((await world.look()).verdict).toBe('Down/NoLeader');
  });

  test.each(['promoted', 'replica'])('nor on one that stays %s, as on a full volume', async (role) => {
    const world = new ZalandoWorld({ roles: ['master'] }).member(0, { role });
    world.logs['pg-0'] = [
      '2026-11-02 09:59:00,101 INFO:  stderr=2026-11-02 09:59:00.100 UTC [116] LOG:  redo starts at 0/E000028',
      '2026-11-02 09:59:00.141 UTC [116] FATAL:  could not write to file "pg_wal/xlogtemp.116": No space left on device',
      '2026-11-02 09:59:10,486 INFO: Lock owner: pg-0; I am pg-0',
      '2026-11-02 09:59:12,654 INFO: promoted self to leader because I had the session lock',
    ].join('\n');
    expect((await world.look()).verdict).toBe('Down/DiskFull');
  });

  test('that has started has got over the setting that stopped it before', async () => {
    const world = pair(STREAMING);
    const refused = '2026-11-02 09:40:00.100 UTC [51] LOG:  invalid value for parameter "log_timezone": "x"';
    const started =
      '2026-11-02 09:41:00.100 UTC [77] LOG:  redirecting log output to logging collector process';
    const verdictAfter = async (...lines) => {
      world.logs['pg-0'] = lines.join('\n');
      return (await world.look({ isThorough: true })).verdict;
    };
    expect(await verdictAfter(refused)).toBe('Degraded/InvalidConfiguration');
    expect(await verdictAfter(refused, started)).toBe('Healthy');
  });

  test('that may no longer write its lock has stepped down, and is told what to restore', async () => {
    const world = new ZalandoWorld({ roles: ['master'] }).member(0, {});
    const round = (minute) =>
      [
        'INFO: Could not take out TTL lock',
        'ERROR: Permission denied',
        'INFO: following new leader after trying and failing to obtain lock',
      ].map((text) => `2026-11-02 09:${minute}:30,100 ${text}`);
    world.logs['pg-0'] = [55, 56, 57, 58, 59].flatMap(round).join('\n');
    const { verdict, finding } = await world.look({ isThorough: true });
    expect([verdict, finding.evidence[0].text]).toEqual(['Down/NoLeader', 'ERROR: Permission denied']);
    expect(JSON.stringify(finding.fix)).toMatch(/rolebinding/i);
  });

  test('members that a readiness probe keeps unready lack a leader, not readiness', async () => {
    const world = new ZalandoWorld({ roles: [undefined, undefined] });
    for (const pod of world.pods) stopped(pod, 30);
    world.logs['pg-0'] = '2026-11-02 09:59:00,101 INFO: waiting for leader to bootstrap';
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Down/NoLeader');
    expect(JSON.stringify(finding.evidence)).toContain('waiting for leader to bootstrap');
  });

  test('a paused Patroni is to be resumed, and no replica promoted by hand', async () => {
    const world = new ZalandoWorld({ roles: ['replica', 'replica'] }).member(0, { pause: true });
    const commands = commandsOf(await world.look());
    expect(commands.at(-1)).toBe('kubectl -n db exec pg-0 -c postgres -- patronictl resume pg');
    expect(commands.join()).not.toContain('failover');
  });

  test('two ready masters are a split brain, once that outlasts a switchover', async () => {
    const world = new ZalandoWorld({ roles: ['master', 'master'] });
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Down/SplitBrain');
    expect(finding.fix.map(({ risk }) => risk)).toEqual(['read', 'read', 'destructive']);
    expect((await world.look({ witnessed: { phaseChangedAt: ago(1) } })).findings).toEqual([]);
  });

  test('what keeps Patroni from running comes before the lack of a leader', async () => {
    const world = new ZalandoWorld({ roles: [undefined], status: 'CreateFailed', age: 30 });
    world.logs['pg-0'] = 'runsv patroni: fatal: unable to start ./run: access denied';
    expect((await world.look()).findings.map(({ cause }) => cause)).toEqual(['RuntimeDenied']);
  });
});

describe('a running replica', () => {
  const OLD = { version: '2.1.4' };
  test.each([
    ['streams', STREAMING, {}, 'Healthy'],
    ['streams, and has yet to tell of the new timeline', { ...STREAMING, timeline: 1 }, {}, 'Healthy'],
    ['is left on an old timeline', { timeline: 1 }, {}, 'Degraded/TimelineDiverged'],
    ['does not stream', {}, {}, 'Degraded/ReplicationBroken'],
    [
      'stays in archive recovery',
      { replication_state: 'in archive recovery' },
      {},
      'Degraded/ReplicationBroken',
    ],
    ['has a Patroni that tells of no stream', OLD, OLD, 'Healthy'],
    [
      'is just behind under it',
      { ...OLD, xlog_location: GIB - 1 },
      { ...OLD, xlog_location: GIB },
      'Healthy',
    ],
    [
      'is far behind under it',
      { ...OLD, xlog_location: GIB },
      { ...OLD, xlog_location: 4 * GIB },
      'Degraded/ReplicationBroken',
    ],
  ])('that %s', async (_, replica, leader, verdict) => {
    expect((await pair(replica, leader).look()).verdict).toBe(verdict);
  });

  test('is named although a readiness probe keeps it unready', async () => {
    const world = pair({ version: '4.1.6' });
    stopped(world.pods[1], 30);
    expect((await world.look()).verdict).toBe('Degraded/ReplicationBroken');
  });

  test('has time to find the leader again', async () => {
    const world = new ZalandoWorld().member(0, {}).member(1, { timeline: 1 }, 1);
    expect((await world.look()).findings).toEqual([]);
  });

  test('that has diverged is copied afresh', async () => {
    expect(commandsOf(await pair({ timeline: 1 }).look())).toContain(
      'kubectl -n db exec pg-0 -c postgres -- patronictl reinit pg pg-1 --force',
    );
  });

  test('a busy member causes no new snapshot', async () => {
    const at = (position) => pair({ ...STREAMING, xlog_location: position }, { xlog_location: position });
    const printOf = async (world) => fingerprint(world.snapshot(), await world.look());
    expect(await printOf(at(GIB))).toEqual(await printOf(at(9 * GIB)));
  });

  test('that streams and is gigabytes behind is lagging, by its annotation alone', async () => {
    const behind = (gib) =>
      pair({ ...STREAMING, xlog_location: (9 - gib) * GIB }, { xlog_location: 9 * GIB });
    expect((await behind(3).look()).verdict).toBe('Degraded/ReplicationLagging');
    expect((await behind(0.5).look()).verdict).toBe('Healthy');
  });
});

test.each([
  [STREAMING, 'Healthy'],
  [{ replication_state: 'in archive recovery' }, 'Healthy'],
  [{}, 'Degraded/ReplicationBroken'],
])('the leader of a standby cluster that says %j is %s', async (status, verdict) => {
  const world = new ZalandoWorld({ roles: ['master'], numberOfInstances: 1, standby: {} });
  expect((await world.member(0, { role: 'standby_leader', ...status }).look()).verdict).toBe(verdict);
});

describe('synchronous mode', () => {
  function alone(strict) {
    const patroni = { synchronous_mode: true, synchronous_mode_strict: strict };
    return new ZalandoWorld({ roles: ['master'], numberOfInstances: 1, patroni });
  }

  test('without a standby, commits hang only if it is strict', async () => {
    expect((await alone(false).look()).verdict).toBe('Healthy');
    const result = await alone(true).look();
    expect(result.verdict).toBe('Down/SyncReplicasMissing');
    expect(commandsOf(result).at(-1)).toContain('{"spec":{"patroni":{"synchronous_mode_strict":false}}}');
  });

  test('a standby that restarts raises nothing', async () => {
    const world = alone(true);
    world.statefulSet.spec.replicas = 2;
    world.instance(1, undefined, 1).status = make.waiting('postgres', 'ContainerCreating', '', ago(1));
    expect((await world.look()).findings).toEqual([]);
  });
});
