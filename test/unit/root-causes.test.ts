// The cause and the quote are those of what failed first, and not of whatever passed the failure on.
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

const { manager, program } = make.logLine;
const SIDECAR = 'plugin-barman-cloud';
const REFUSED = program(
  'barman-cloud-wal-archive',
  'ERROR: Barman cloud WAL archiver exception: Unable to locate credentials',
);
const sidecar = (more = {}) => ({
  name: SIDECAR,
  restartCount: 0,
  state: { running: { startedAt: ago(9) } },
  ...more,
});

async function expectFinding(world, verdict, quote) {
  const result = await world.look();
  expect([result.verdict, result.finding?.evidence[0].text]).toEqual([
    verdict,
    quote && expect.stringContaining(quote),
  ]);
  return result.finding;
}

describe('an error that no signature knows', () => {
  test.each([
    ['full-recovery', 'RestoreFailed', program('barman-cloud-restore', 'ERROR: something new')],
    ['pgbasebackup', 'CloneFailed', program('pg_basebackup', 'pg_basebackup: error: something new')],
    ['import', 'ImportFailed', program('pg_restore', 'pg_restore: error: something new')],
    ['major-upgrade', 'UpgradeFailed', 'Checking for new things   fatal\n\nsomething new\nFailure, exiting'],
    ['initdb', 'JobFailed', program('initdb', 'initdb: error: something new')],
  ])('in a %s Job is %s', async (role, cause, log) => {
    const world = World.bootstrapping({ role }).failJob(`${log}\n${manager('Job failed', 'exit status 1')}`);
    await expectFinding(world, `Blocked/${cause}`, 'something new');
  });

  test("is quoted from the plugin's sidecar, where the Job's own log has only an exit code", async () => {
    const world = World.bootstrapping({ role: 'full-recovery' });
    world.failJob(manager('Error while restoring a backup', 'rpc error: General error (exit code 4)'));
    const pod = world.objects.at(-1);
    pod.status.initContainerStatuses = [sidecar({ state: make.exited(0, ago(1)) })];
    world.logs[`${pod.metadata.name}/${SIDECAR}`] = program('barman-cloud-restore', 'ERROR: something new');
    await expectFinding(world, 'Blocked/RestoreFailed', 'something new');

    pod.status.initContainerStatuses = [sidecar({ state: make.exited(137, ago(1), 'OOMKilled') })];
    await expectFinding(world, 'Blocked/OutOfMemory', 'OOMKilled');
  });
});

test.each([
  [
    'could not restore file "0001" from archive: child process exited with exit code 255',
    'ObjectStoreAccessFailed',
    'credentials',
  ],
  ['something new', 'CrashLoop', 'something new'],
])("a server that dies of '%s' beside a failing plugin is %s", async (message, cause, quote) => {
  const world = World.serving({ instances: 1 });
  world.pods[0].status = {
    ...make.crashLooping({ at: ago(5) }),
    initContainerStatuses: [sidecar({ ready: true })],
  };
  Object.assign(world.logs, {
    'pg-1': make.logLine.postgres('FATAL', message),
    [`pg-1/${SIDECAR}`]: REFUSED,
  });
  await expectFinding(world, `Down/${cause}`, quote);
});

test("a sidecar that crashes in a Job's pod is the reason that the Job does not begin", async () => {
  const world = World.bootstrapping({ role: 'full-recovery' });
  const [crashing] = make.crashLooping({ at: ago(5) }).containerStatuses;
  const pod = world.attempt({
    ...make.waiting('full-recovery', 'PodInitializing', undefined, ago(20)),
    initContainerStatuses: [{ ...crashing, name: SIDECAR }],
  });
  world.logs[pod.metadata.name] = manager('unable to start manager', 'something new');
  await expectFinding(world, 'Blocked/PluginUnavailable', 'something new');
});

describe('a switchover that does not finish', () => {
  function switching(logs) {
    const world = World.serving({ instances: 2 });
    Object.assign(world.cluster.status, {
      phase: 'Switchover in progress',
      targetPrimary: 'pg-2',
      targetPrimaryTimestamp: ago(20),
    });
    world.pods[0].status = make.podStatus(
      'Running',
      'postgres',
      { state: { running: { startedAt: ago(19) } } },
      ago(20),
    );
    Object.assign(world.logs, { 'pg-1': '', 'pg-2': '' }, logs);
    return world;
  }
  const unarchived = (why) =>
    manager('Reconciler error', `while ensuring all WAL files are archived: ${why}`);
  const WAITS = JSON.stringify({ level: 'info', msg: 'WAL receiver is still active, waiting' });

  test.each([
    [
      { 'pg-1': unarchived('wal archive plugin is not available'), 'pg-2': WAITS },
      'PluginUnavailable',
      'plugin is not',
    ],
    [{ 'pg-1': `${REFUSED}\n${unarchived('exit status 4')}` }, 'ObjectStoreAccessFailed', 'credentials'],
    [{ 'pg-1': unarchived('exit status 4') }, 'FailoverStuck', 'all WAL files'],
    [{ 'pg-1': REFUSED, 'pg-2': WAITS }, 'FailoverStuck', 'WAL receiver'],
    [{}, 'FailoverStuck', 'Switchover in progress'],
  ])('quotes what holds it up (%#)', async (logs, cause, quote) => {
    await expectFinding(switching(logs), `Down/${cause}`, quote);
  });

  test('comes after the trouble of the instance that is to take over', async () => {
    const world = switching({});
    world.pods[1].status = make.crashLooping({ at: ago(10), exitCode: 137, reason: 'OOMKilled' });
    const { summary } = await expectFinding(world, 'Down/OutOfMemory', 'OOMKilled');
    expect(summary).toContain('so the change of primary from pg-1 to pg-2 does not finish');
  });
});

describe('a node that does not start a container', () => {
  const starting = (reason, message?) => {
    const world = World.bootstrapping();
    world.pod = world.attempt(make.waiting('initdb', reason, message, ago(20)), 20);
    return world;
  };

  test.each([
    ['CreateContainerError', 'something new', 'RuntimeDenied'],
    ['RunContainerError', 'OCI runtime create failed: unable to apply cgroup configuration', 'RuntimeDenied'],
    ['RunContainerError', 'OCI runtime create failed: container init was OOM-killed', 'OutOfMemory'],
  ])('with %s and "%s" is %s', async (reason, message, cause) => {
    await expectFinding(starting(reason, message), `Blocked/${cause}`, message);
  });

  test.each([
    [
      'FailedCreatePodSandBox',
      'Failed to create pod sandbox: no runtime for "kata" is configured',
      'RuntimeDenied',
    ],
    [
      'FailedCreatePodSandBox',
      'failed to setup network for sandbox: no IP addresses available',
      'NetworkBlocked',
    ],
    [
      'FailedCreatePodSandBox',
      'Failed to create pod sandbox: context deadline exceeded',
      'ProvisioningStalled',
    ],
    ['Failed', 'Error: failed to generate spec: cannot load seccomp profile', 'RuntimeDenied'],
  ])('with an Event %s that says "%s" is %s', async (reason, message, cause) => {
    const world = starting('ContainerCreating');
    world.event(world.pod, reason, message);
    await expectFinding(world, `Blocked/${cause}`, message);
  });

  test('is past a failed sandbox once it pulls the image', async () => {
    const world = starting('ContainerCreating');
    world.event(world.pod, 'FailedCreatePodSandBox', 'failed to setup network for sandbox', 10);
    world.event(world.pod, 'Pulling', 'Pulling image', 9).type = 'Normal';
    expect((await world.look()).verdict).toBe('Blocked/ProvisioningStalled');
  });

  test.each([
    [128, 'StartError', 'RuntimeDenied'],
    [126, 'Error', 'RuntimeDenied'],
    [159, 'Error', 'RuntimeDenied'],
    [132, 'Error', 'ImageIncompatible'],
    [1, 'Error', 'CrashLoop'],
  ])('and logs nothing, with exit code %d (%s), is %s', async (exitCode, reason, cause) => {
    const world = World.serving({ instances: 1 });
    world.pods[0].status = make.crashLooping({ at: ago(5), exitCode, reason });
    world.logs['pg-1'] = '';
    await expectFinding(world, `Down/${cause}`, `code ${exitCode}`);
  });
});

test.each([
  [
    'Unable to create required cluster objects',
    'generating server TLS certificate: missing specified server TLS secret tls',
    'MissingReference',
  ],
  [
    'Unable to create required cluster objects',
    'generating server CA certificate: missing ca.key secret data',
    'MissingReference',
  ],
  [
    'Unable to create required cluster objects',
    'generating server TLS certificate: x509: certificate signed by unknown authority',
    'InvalidConfiguration',
  ],
  ['Unable to create required cluster objects', 'something new', 'OperatorError'],
  [
    'Cluster cannot proceed to reconciliation due to an error while interacting with plugins',
    'ObjectStore.barmancloud.cnpg.io "s3" not found',
    'MissingReference',
  ],
  [
    'Cluster cannot proceed to reconciliation due to an error while interacting with plugins',
    'connection refused',
    'PluginUnavailable',
  ],
])('the phase "%s", because of "%s", is %s', async (phase, phaseReason, cause) => {
  const world = new World();
  world.cluster.status = { phase, phaseReason };
  await expectFinding(world, `Blocked/${cause}`, phaseReason);
});

describe('a replica that runs and is not ready', () => {
  function unready(log) {
    const world = World.serving({ instances: 2 });
    const status = make.podStatus(
      'Running',
      'postgres',
      { state: { running: { startedAt: ago(30) } } },
      ago(30),
    );
    world.pods[1].status = { ...status, initContainerStatuses: [sidecar({ ready: true })] };
    Object.assign(world.logs, { 'pg-2': log, [`pg-2/${SIDECAR}`]: REFUSED });
    return world;
  }
  const cutOff = (...ages) =>
    ages
      .map(
        (age) =>
          `${ago(age)} ${make.logLine.postgres('FATAL', 'could not connect to the primary server: timeout expired')}`,
      )
      .join('\n');

  test.each([
    [
      manager('Reconciler error', 'while ensuring all WAL files are archived: exit status 4'),
      'ObjectStoreAccessFailed',
      'credentials',
    ],
    [cutOff(3, 2, 1, 0), 'ReplicationBroken', 'timeout expired'],
    [
      `${cutOff(29)}\n${ago(28)} ${make.logLine.postgres('LOG', 'started streaming WAL from primary at 0/3000000 on timeline 1')}`,
      'InstancesNotReady',
      'not ready',
    ],
  ])('is explained by what it waits for (%#)', async (log, cause, quote) => {
    await expectFinding(unready(log), `Degraded/${cause}`, quote);
  });
});

test("an upgrade that fails on what its first attempt left behind quotes that attempt's error", async () => {
  const world = World.bootstrapping({ role: 'major-upgrade' });
  world.logs[world.attempt(make.ended('major-upgrade', 1, ago(9)), 10).metadata.name] =
    'error: something new';
  world.failJob('Error: found failed upgrade directories: /pgdata.failed_1');
  await expectFinding(world, 'Blocked/UpgradeFailed', 'something new');
});

test('the error that led up to the last one is quoted too', async () => {
  const log = ['could not frob the WAL', 'giving up'].map((text, last) =>
    make.logLine.postgres(last ? 'FATAL' : 'LOG', text),
  );
  const finding = await expectFinding(
    World.bootstrapping().failJob(log.join('\n')),
    'Blocked/JobFailed',
    'giving up',
  );
  expect(finding.evidence.map(({ text }) => text)).toContain('LOG: could not frob the WAL');
});
