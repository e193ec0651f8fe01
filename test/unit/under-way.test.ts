// Steps that are under way, which must be told from those that hang.
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

describe('a setup Job that has run for hours', () => {
  const RETRY = JSON.stringify({ level: 'info', msg: 'DB not available, will retry', err: 'timeout' });
  const NO_API = 'Get "https://10.96.0.1:443/api?timeout=32s": dial tcp 10.96.0.1:443: i/o timeout';
  const NO_STORE = 'ERROR: Could not connect to the endpoint URL: "https://store.example.com/backups"';
  function running(role, log, minutes = 600) {
    const world = World.bootstrapping({ role, age: minutes });
    world.logs[world.attempt(make.running(role, ago(minutes))).metadata.name] = log;
    return world.look();
  }

  test.each([
    ['initdb', NO_API, 'Blocked/NetworkBlocked'],
    ['pgbasebackup', RETRY, 'Blocked/CloneFailed'],
    ['full-recovery', NO_STORE, 'Blocked/ObjectStoreAccessFailed'],
    [
      'pgbasebackup',
      `${RETRY}\npg_basebackup: initiating base backup, waiting for checkpoint`,
      'Progressing',
    ],
    [
      'full-recovery',
      `${NO_STORE}\nLOG:  restored log file "000000010000000000000002" from archive`,
      'Progressing',
    ],
    ['full-recovery', undefined, 'Progressing'],
  ])('%s, saying %s, is %s', async (role, log, verdict) => {
    expect((await running(role, log)).verdict).toBe(verdict);
  });

  test('has no log read in its first minute', async () => {
    expect(await running('initdb', NO_API, 0.9)).toMatchObject({ verdict: 'Progressing', logs: [] });
  });
});

describe('a replica that is being moved', () => {
  function pending(status) {
    const world = World.serving({ instances: 3 });
    world.pods[2].metadata.creationTimestamp = ago(4);
    world.pods[2].status = { phase: 'Pending', ...status };
    return world;
  }

  test.each([
    ['node.kubernetes.io/unschedulable', 'Progressing'],
    ['karpenter.sh/disrupted', 'Progressing'],
    ['dedicated', 'Degraded/Unschedulable'],
  ])('and kept off a node by the taint %s is %s', async (taint, verdict) => {
    const message = `0/1 nodes are available: 1 node(s) had untolerated taint {${taint}: }`;
    const condition = { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message };
    expect(
      (await pending({ conditions: [{ ...condition, lastTransitionTime: ago(4) }] }).look()).verdict,
    ).toBe(verdict);
  });

  test('is not blamed for a volume that has since been attached', async () => {
    const world = pending();
    world.pods[2].spec.nodeName = 'node-2';
    world.event(world.pods[2], 'FailedAttachVolume', 'Multi-Attach error for volume "pvc-1"', 3);
    expect((await world.look()).verdict).toBe('Degraded/VolumeMountFailed');
    world.event(world.pods[2], 'SuccessfulAttachVolume', 'AttachVolume.Attach succeeded', 1).type = 'Normal';
    expect((await world.look()).verdict).toBe('Progressing');
  });
});

test('a scale-up is timed from the edit', async () => {
  const world = World.serving({ instances: 3, running: 2 });
  expect((await world.look()).health).toBe('Degraded');
  world.cluster.metadata.managedFields = [{ time: ago(1), fieldsV1: { 'f:spec': {} } }];
  expect((await world.look()).verdict).toBe('Progressing');
});

test.each([
  ['Switchover in progress', 4, undefined],
  ['Switchover in progress', 6, 'FailoverStuck'],
  ['Failing over', 4, 'FailoverStuck'],
])('"%s" for %i minutes gives %s', async (phase, minutes, cause) => {
  const world = World.serving({ instances: 2 });
  Object.assign(world.cluster.status, { phase, targetPrimary: 'pg-2', targetPrimaryTimestamp: ago(minutes) });
  expect((await world.look()).finding?.cause).toBe(cause);
});

describe("Zalando's own Events", () => {
  const UPGRADE = 'Major Version Upgrade';
  function told(roles, ...events) {
    const world = new ZalandoWorld({ roles });
    for (const [reason, message, last, first = last] of events)
      Object.assign(world.event(world.cluster, reason, message, last), {
        type: 'Normal',
        firstTimestamp: ago(first),
      });
    return world;
  }

  test.each([
    ['a pod that is being replaced', ['master'], ['Update', 'Performing rolling update', 1], false],
    [
      'a replica that is being restarted',
      ['master', undefined],
      ['Update', 'restarting Postgres server', 1],
      false,
    ],
    ['a major upgrade', [undefined, undefined], [UPGRADE, 'starting major version upgrade', 10], false],
    ['no step that is only repeated', ['master'], ['Update', 'Performing rolling update', 1, 40], true],
    [
      'no upgrade that does not end',
      [undefined, undefined],
      [UPGRADE, 'starting major version upgrade', 30],
      true,
    ],
  ])('excuse %s', async (_, roles, event, isFound) => {
    expect(Boolean((await told(roles, event).look()).finding)).toBe(isFound);
  });

  const FAILED = 'Switchover from "pg-0" to "pg-1" FAILED: no candidate';
  test.each([
    ['Degraded/UpgradeFailed', [[UPGRADE, 'upgrade from 160000 to 170000 FAILED: x', 5]]],
    ['Degraded/FailoverStuck', [['Switchover', FAILED, 5, 40]]],
    ['Healthy', [['Switchover', FAILED, 5]]],
    [
      'Healthy',
      [
        ['Switchover', FAILED, 5, 40],
        ['Switchover', 'Successfully switched over', 4],
      ],
    ],
  ])('give %s after %j, and age out', async (verdict, events) => {
    const world = told(['master', 'replica'], ...events);
    expect([(await world.look()).verdict, (await world.look({ at: NOW + 3_600_000 })).verdict]).toEqual([
      verdict,
      'Healthy',
    ]);
  });
});

describe('a short grace period for a cause', () => {
  const grace = { ProvisioningStalled: '30s', InstancesNotReady: '30s', Unschedulable: '30s' };
  const verdictOf = async (world) => (await world.look({ config: { grace } })).verdict;

  function restoring(minutes) {
    const world = World.bootstrapping({ role: 'full-recovery', age: minutes });
    world.attempt(make.running('full-recovery', ago(minutes)));
    return world;
  }
  function upgrading(minutes) {
    const world = World.serving();
    world.remove(world.pods[0]);
    world.cluster.status.phase = 'Upgrading Postgres major version';
    const job = world.add(make.job(world.cluster, 'pg-1', 'major-upgrade'), { active: 1 }, minutes);
    world.attempt(make.running('major-upgrade', ago(minutes)), minutes, job);
    return world;
  }
  function replica(status) {
    const world = World.serving({ instances: 2 });
    world.pods[1].status = status;
    return world;
  }
  const replaying = (minutes) => replica(make.running('postgres', ago(minutes), { ready: false }));
  function draining(minutes) {
    const message = '0/1 nodes are available: 1 node(s) were unschedulable';
    const condition = { type: 'PodScheduled', status: 'False', message, lastTransitionTime: ago(minutes) };
    return replica({ phase: 'Pending', conditions: [condition] });
  }

  test.each([
    ['a restore', restoring, 600, 8 * 24 * 60, 'Blocked/ProvisioningStalled'],
    ['a major upgrade', upgrading, 50, 61, 'Down/ProvisioningStalled'],
    ['WAL replay', replaying, 14, 16, 'Degraded/InstancesNotReady'],
    ['a drain', draining, 14, 16, 'Degraded/Unschedulable'],
  ])('leaves %s its time', async (_, build, within, beyond, verdict) => {
    expect(await verdictOf(build(within))).toBe('Progressing');
    expect(await verdictOf(build(beyond))).toBe(verdict);
  });

  test('still replaces the grace period of a stall', async () => {
    const world = World.bootstrapping({ age: 1 });
    expect([(await world.look()).verdict, await verdictOf(world)]).toEqual([
      'Progressing',
      'Blocked/ProvisioningStalled',
    ]);
  });
});

test('a database whose namespace is being deleted is not failing', async () => {
  const world = World.serving();
  world.remove(world.pods[0]);
  expect((await world.look()).health).toBe('Down');
  world.add({ kind: 'Namespace', metadata: { name: 'db', deletionTimestamp: ago(10) } });
  expect(await world.look()).toMatchObject({ verdict: 'Progressing', summary: 'pg is being deleted.' });
});
