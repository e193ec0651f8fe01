import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

const unready = (age, more = {}) =>
  make.running('postgres', ago(age), { ready: false, started: true, ...more });

function withPrimary(status, spec?, log?) {
  const world = World.serving(spec);
  world.pods[0].status = status;
  if (log) world.logs['pg-1'] = log;
  return world;
}

describe('a healthy phase over dead pods', () => {
  test('is down, critical, and judged from the pods', async () => {
    expect(await withPrimary(make.crashLooping({ at: ago(0) })).look()).toMatchObject({
      verdict: 'Down/CrashLoop',
      summary: 'pg is down although the operator reports "Cluster in healthy state": pg-1 keeps crashing.',
      finding: { severity: 'critical' },
      Available: 'False/CrashLoop',
      Degraded: 'True/CrashLoop',
      Provisioning: 'True/Succeeded',
      Unrecoverable: 'False/Recoverable',
    });
  });

  test('a first restart has a grace period, but Available has none', async () => {
    const world = withPrimary(
      unready(0, { restartCount: 1, lastState: make.exited(137, ago(0), 'OOMKilled') }),
    );
    expect(await world.look()).toMatchObject({
      verdict: 'Progressing',
      Available: 'False/Restarting',
      Degraded: 'False/AsExpected',
    });
    expect((await world.look({ at: NOW + 121_000 })).verdict).toBe('Down/OutOfMemory');
  });

  test('the conditions do not change as the container goes round its loop', async () => {
    const exit = make.exited(1, ago(0));
    const statuses = [
      make.crashLooping({ at: ago(0) }),
      unready(0, { restartCount: 9, lastState: exit }),
      unready(0, { restartCount: 9, state: exit, lastState: exit }),
    ];
    const phases = await Promise.all(
      statuses.map((status) => withPrimary(status, {}, make.LOST_CONTROL_FILE).look()),
    );
    for (const phase of phases) expect(phase.conditions).toEqual(phases[0].conditions);
    expect(phases.map(({ logs }) => logs[0].previous)).toEqual([true, true, false]);
  });

  test('exit code 137 alone is not out of memory, nor is a kill from weeks ago', async () => {
    expect((await withPrimary(make.crashLooping({ at: ago(0), exitCode: 137 })).look()).verdict).toBe(
      'Down/CrashLoop',
    );
    const oldKill = unready(10, { restartCount: 5, lastState: make.exited(137, ago(30_000), 'OOMKilled') });
    expect((await withPrimary(oldKill).look()).verdict).toBe('Down/InstancesNotReady');
  });

  test('damage is unrecoverable only when no other instance may have the data', async () => {
    const world = withPrimary(make.crashLooping({ at: ago(0) }), { instances: 2 }, make.LOST_CONTROL_FILE);
    expect(await world.look()).toMatchObject({
      verdict: 'Down/DataDirectoryDamaged',
      Unrecoverable: 'False/Recoverable',
    });
    expect((await world.look()).finding.fix[0].text).toContain('delete no volume: pg-2 is ready');

    world.pods[1].status = make.crashLooping({ at: ago(0) });
    world.logs['pg-2'] = make.logLine.postgres('PANIC', 'could not locate a valid checkpoint record');
    expect((await world.look()).Unrecoverable).toBe('True/DataDirectoryDamaged');
  });

  test("a replica's trouble is a warning, and stays one while the primary restarts", async () => {
    const world = World.serving({ instances: 3 });
    world.pods[2].status = make.crashLooping({ at: ago(0) });
    expect(await world.look()).toMatchObject({
      verdict: 'Degraded/CrashLoop',
      finding: { severity: 'warning' },
      Available: 'True/PrimaryReady',
    });
    world.pods[0].status = unready(0);
    expect(await world.look()).toMatchObject({
      verdict: 'Degraded/CrashLoop',
      Available: 'False/Restarting',
    });
    world.pods[0].status = unready(3);
    expect(await world.look()).toMatchObject({
      verdict: 'Down/InstancesNotReady',
      findings: [{ object: { name: 'pg-1' } }, { object: { name: 'pg-3' } }],
    });
  });

  test('a pod that keeps being replaced does not get a new grace period for ever', async () => {
    const world = withPrimary(unready(0));
    expect((await world.look({ witnessed: { unservedSince: ago(6) } })).verdict).toBe('Progressing');
    expect((await world.look({ witnessed: { unservedSince: ago(8) } })).verdict).toBe(
      'Down/InstancesNotReady',
    );
  });

  test('a pod that serves between repeated kills is degraded, until it has lasted', async () => {
    const lastState = {
      terminated: { exitCode: 137, reason: 'OOMKilled', startedAt: ago(8), finishedAt: ago(2) },
    };
    const world = withPrimary(make.running('postgres', ago(2), { restartCount: 200, lastState }));
    const { verdict, recheckAt } = await world.look();
    expect([verdict, (await world.look({ at: recheckAt })).verdict]).toEqual([
      'Degraded/OutOfMemory',
      'Healthy',
    ]);
  });

  test('a detached claim is no instance', async () => {
    const world = World.serving();
    world.add(make.claim(world.cluster, 'pg-4', 'detached'), { phase: 'Bound' });
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('a ready pooler is not an instance', async () => {
    const world = withPrimary(make.crashLooping({ at: ago(0) }));
    const labels = { 'cnpg.io/cluster': 'pg', 'cnpg.io/podRole': 'pooler' };
    world.add(
      { kind: 'Pod', metadata: { namespace: 'db', name: 'pg-2-pooler', labels } },
      make.running('pgbouncer', ago(9)),
    );
    expect((await world.look()).findings).toHaveLength(1);
  });

  test('old warnings and old restarts on a ready pod are nothing, and no log is read', async () => {
    const world = withPrimary(
      make.running('postgres', ago(5), {
        restartCount: 40,
        lastState: make.exited(137, ago(6), 'OOMKilled'),
      }),
    );
    for (const reason of ['BackOff', 'FailedMount', 'FailedScheduling'])
      world.event(world.pods[0], reason, 'it failed');
    expect(await world.look()).toMatchObject({ verdict: 'Healthy', logs: [], recheckAt: undefined });
  });
});

describe('what someone asked for raises nothing', () => {
  function stopped(annotations, condition?) {
    const world = World.serving({ instances: 2 });
    world.remove(...world.pods);
    world.quota({ pods: '0' });
    world.cluster.metadata.annotations = annotations;
    world.cluster.status.conditions = condition && [
      { type: 'cnpg.io/hibernation', status: 'False', reason: condition },
    ];
    return world;
  }

  test.each(['Hibernated', 'DeletingPods', 'WaitingPodsDeletion', undefined])(
    'hibernation, with the condition %s',
    async (reason) => {
      expect(await stopped({ 'cnpg.io/hibernation': 'on' }, reason).look()).toMatchObject({
        verdict: 'Paused',
        Available: 'False/Hibernated',
      });
    },
  );

  test('but a hibernation that waits for a healthy phase hides nothing', async () => {
    expect((await stopped({ 'cnpg.io/hibernation': 'on' }, 'WaitingForHealthy').look()).health).toBe('Down');
  });

  test.each([
    ['["*"]', [0, 1], 'Paused'],
    ['["pg-1"]', [0], 'Paused'],
    ['["pg-2"]', [1], 'Healthy'],
    ['["pg-2"]', [0, 1], 'Down/InstancesNotReady'],
    ['pg-2', [1], 'Degraded/InstancesNotReady'],
  ])('fencing %s, with the pods %j unready, is %s', async (fence, indexes, verdict) => {
    const world = World.serving({ instances: 2 });
    world.cluster.metadata.annotations = { 'cnpg.io/fencedInstances': fence };
    for (const index of indexes) world.pods[index].status = unready(60);
    expect((await world.look()).verdict).toBe(verdict);
  });

  test('a shutdown may wait for its clients, but not for ever', async () => {
    const verdictAfter = (minutes) => {
      const world = World.serving();
      Object.assign(world.pods[0].metadata, {
        deletionGracePeriodSeconds: 1800,
        deletionTimestamp: ago(minutes - 30),
      });
      return world.look();
    };
    expect(await verdictAfter(4)).toMatchObject({ verdict: 'Progressing', Available: 'False/Restarting' });
    expect((await verdictAfter(6)).verdict).toBe('Down/InstancesNotReady');
  });

  test('a replica that is still replaying WAL has longer than one that stopped answering', async () => {
    const world = World.serving({ instances: 2 });
    world.pods[1].status = unready(10, { started: false });
    expect((await world.look()).verdict).toBe('Progressing');
    world.pods[1].status = unready(10);
    expect((await world.look()).verdict).toBe('Degraded/InstancesNotReady');
  });

  test('replicas that wait their turn after hibernation', async () => {
    const world = withPrimary(make.waiting('postgres', 'ContainerCreating', undefined, ago(3)), {
      instances: 3,
    });
    world.pods[0].spec.nodeName = 'node-1';
    world.remove(...world.pods.slice(1));
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('a switchover, until it is stuck', async () => {
    const world = withPrimary(unready(1), { instances: 2 });
    Object.assign(world.cluster.status, {
      phase: 'Switchover in progress',
      targetPrimary: 'pg-2',
      targetPrimaryTimestamp: ago(1),
    });
    expect(await world.look()).toMatchObject({ verdict: 'Progressing', Available: 'False/Switchover' });
    expect((await world.look({ at: NOW + 600_000 })).findings).toMatchObject([{ cause: 'FailoverStuck' }]);
  });

  test('a major upgrade, unless its Job fails', async () => {
    const world = World.serving({ instances: 3, walStorage: { size: '1Gi' } });
    world.quota({ 'requests.storage': '0' });
    world.remove(...world.pods);
    world.cluster.status.phase = 'Upgrading Postgres major version';
    world.job = world.add(make.job(world.cluster, 'pg-1', 'major-upgrade'), {}, 60);
    const pod = world.attempt(make.running('major-upgrade', ago(59)), 60);
    expect(await world.look()).toMatchObject({ verdict: 'Progressing', Available: 'False/Upgrading' });
    world.remove(pod);
    expect(await world.failJob('').look()).toMatchObject({
      findings: [{ cause: 'UpgradeFailed' }],
      Unrecoverable: 'True/JobFailed',
    });
  });

  test.each(['Waiting for user action', 'Cluster upgrade delayed', 'A phase from a newer operator'])(
    'the phase "%s" over ready pods',
    async (phase) => {
      const world = World.serving();
      world.cluster.status.phase = phase;
      expect((await world.look()).verdict).toBe('Healthy');
    },
  );

  test('deletion', async () => {
    const world = withPrimary(make.crashLooping({ at: ago(9) }));
    world.cluster.metadata.deletionTimestamp = ago(10);
    expect(await world.look()).toMatchObject({ findings: [], summary: 'pg is being deleted.' });
  });
});

describe('what was not read', () => {
  test('unread pods make every condition unknown, rather than the database down', async () => {
    const world = World.serving();
    world.remove(...world.pods);
    const { verdict, conditions } = await world.look({ unread: { pods: 'timed out' } });
    expect(verdict).toBe('Unknown');
    expect(conditions.map(({ status, reason }) => `${status}/${reason}`)).toEqual(
      Array(4).fill('Unknown/NotObserved'),
    );
  });

  test('unread claims are not lost storage', async () => {
    const world = World.serving();
    world.objects = [world.cluster];
    expect(await world.look()).toMatchObject({
      verdict: 'Down/StorageLost',
      Unrecoverable: 'True/StorageLost',
    });
    expect((await world.look({ unread: { claims: 'timed out' } })).verdict).toBe('Unknown');
  });
});

test.each([
  ['exec /controller/manager: exec format error', 'Down/ImageIncompatible'],
  ['runc create failed: container init was OOM-killed (memory limit too low?)', 'Down/OutOfMemory'],
])('a container that the runtime cannot start, saying "%s", is %s', async (message, verdict) => {
  const world = World.serving();
  world.pods[0].status = make.crashLooping({ at: ago(10), exitCode: 128, reason: 'StartError' });
  world.pods[0].status.containerStatuses[0].lastState.terminated.message = message;
  expect((await world.look()).verdict).toBe(verdict);
});

test.each([
  ['container has runAsNonRoot and image will run as root', 'RuntimeDenied'],
  ['something new', 'InstancesNotReady'],
])('a container that the kubelet refuses, saying "%s", is %s with those words', async (message, cause) => {
  const world = World.serving();
  world.pods[0].status = make.waiting('postgres', 'CreateContainerConfigError', message, ago(30));
  expect((await world.look()).finding).toMatchObject({
    cause,
    evidence: [{ text: expect.stringContaining(message) }],
  });
});
