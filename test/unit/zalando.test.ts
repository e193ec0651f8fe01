import * as make from '../harness/support/objects.ts';
import { ago, NOW } from '../harness/support/world.ts';
import { FROM_SECRET, ZalandoWorld } from '../harness/support/zalando.ts';

const HOUR = 3_600_000;
const OLD = 60 * 24 * 30;
const BEGUN = 'Performing rolling update';
const says = (pod, state, role = 'replica') =>
  (pod.metadata.annotations = { status: JSON.stringify({ state, role }) });

describe('leadership', () => {
  test.each(['master', 'primary', 'standby_leader'])('a ready pod with role %s serves', async (role) => {
    expect(await new ZalandoWorld({ roles: ['replica', role] }).look()).toMatchObject({
      verdict: 'Healthy',
      Available: 'True/PrimaryReady',
    });
  });

  test.each([[[undefined, undefined]], [['replica', 'replica']]])(
    'ready pods with roles %j are down',
    async (roles) => {
      const world = new ZalandoWorld({ roles });
      world.logs['pg-0'] = '2026-11-02 09:59:00,101 INFO: waiting for leader to bootstrap';
      const { verdict, findings, finding } = await world.look();
      expect(verdict).toBe('Down/NoLeader');
      expect(findings).toHaveLength(1);
      expect(finding.fix[0].command).toBe('kubectl -n db exec pg-0 -c postgres -- patronictl list');
    },
  );

  test('an election has its grace period, from when the label went', async () => {
    const world = new ZalandoWorld({ roles: ['replica', 'replica'] });
    const witnessed = { phaseChangedAt: ago(1) };
    expect(await world.look({ witnessed })).toMatchObject({
      verdict: 'Progressing',
      Available: 'False/Switchover',
    });
    expect((await world.look({ witnessed, at: NOW + 61_000 })).verdict).toBe('Down/NoLeader');
  });

  test('a dump saved in the middle of a switchover raises nothing', async () => {
    const world = new ZalandoWorld({ roles: ['replica', 'replica'] });
    world.event(world.cluster, 'Switchover', 'Switching over from "pg-0" to "pg-1"', 0).type = 'Normal';
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test('what keeps PostgreSQL from starting comes before the lack of a leader', async () => {
    const world = new ZalandoWorld({ roles: [undefined], numberOfInstances: 1 });
    world.logs['pg-0'] = 'FATAL:  could not write lock file "postmaster.pid": No space left on device';
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Down/DiskFull');
    expect(JSON.stringify(finding.fix)).toContain('spec.volume.size');
  });

  test('labels may have other names', async () => {
    const world = new ZalandoWorld();
    for (const { metadata } of world.objects.slice(1)) {
      const role = metadata.labels['spilo-role'];
      metadata.labels = { app: 'db', version: 'pg', ...(role && { 'pg-role': role }) };
    }
    const zalando = { clusterLabels: { app: 'db' }, clusterNameLabel: 'version', podRoleLabel: 'pg-role' };
    expect((await world.look({ config: { operators: { zalando } } })).verdict).toBe('Healthy');
  });

  test("a role label that pgwhy was not told of raises no alarm: Patroni's annotation says the same", async () => {
    const world = new ZalandoWorld({ roles: [undefined, undefined] });
    says(world.pods[0], 'running', 'primary');
    says(world.pods[1], 'running');
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('a pooler that carries the role label is no leader', async () => {
    const world = new ZalandoWorld({ roles: ['replica', 'replica', 'master'] });
    world.pods[2].metadata.name = 'pg-pooler-7d9f-abcde';
    expect((await world.look()).verdict).toBe('Down/NoLeader');
  });
});

describe('replicas', () => {
  test('a ready pod without a role is not serving, and its log says why', async () => {
    const world = new ZalandoWorld({ roles: ['master', undefined] });
    expect((await world.look()).verdict).toBe('Degraded/InstancesNotReady');
    world.logs['pg-1'] = "FATAL:  requested timeline 4 is not a child of this server's history";
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Degraded/TimelineDiverged');
    expect(finding.fix.map(({ command }) => command)).toContain(
      'kubectl -n db exec pg-0 -c postgres -- patronictl reinit pg pg-1 --force',
    );
  });

  test('a copy may take hours, unless its log shows that it fails', async () => {
    const world = new ZalandoWorld({ roles: ['master'] });
    says(world.instance(1, undefined, 600), 'creating replica');
    expect(await world.look()).toMatchObject({ verdict: 'Progressing', pending: [] });
    world.logs['pg-1'] =
      'pg_basebackup: error: could not read COPY data: server closed the connection unexpectedly';
    expect((await world.look()).verdict).toBe('Degraded/CloneFailed');
  });

  test('scaled to zero is paused', async () => {
    expect(await new ZalandoWorld({ roles: [], numberOfInstances: 0 }).look()).toMatchObject({
      verdict: 'Paused',
      summary: 'pg is scaled to zero.',
    });
  });
});

describe('creation', () => {
  const creating = (more = {}) => new ZalandoWorld({ roles: [], status: 'Creating', age: 1, ...more });
  const refuse = (world, message, age = 0) =>
    world.event(
      world.statefulSet,
      'FailedCreate',
      `create Pod pg-0 in StatefulSet pg failed error: pods "pg-0" is forbidden: ${message}`,
      age,
    );

  test.each([
    ['violates PodSecurity "restricted:latest": privileged', 'AdmissionDenied'],
    [
      'error looking up service account db/postgres-pod: serviceaccount "postgres-pod" not found',
      'MissingReference',
    ],
    ['failed quota: team-quota: must specify limits.memory for: postgres', 'QuotaExceeded'],
  ])('a refusal of the StatefulSet shows at once: %s', async (message, cause) => {
    const world = creating();
    refuse(world, message);
    expect(await world.look()).toMatchObject({
      verdict: `Blocked/${cause}`,
      finding: { object: { kind: 'StatefulSet' }, evidence: [{ text: message }] },
    });
  });

  test('a refusal is history once the pod exists', async () => {
    const world = new ZalandoWorld();
    refuse(world, 'violates PodSecurity "restricted:latest"', 5);
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test('quota arithmetic needs no Event, and never advises annotating the resource', async () => {
    const world = creating();
    world.quota({ 'requests.storage': '500Mi' });
    const { verdict, finding } = await world.look();
    expect(verdict).toBe('Blocked/QuotaExceeded');
    expect(JSON.stringify(finding.fix)).not.toContain('annotate');
  });

  test.each(['Running', 'CreateFailed', 'SyncFailed'])(
    'a first pod that never started is Blocked under %s',
    async (status) => {
      const world = new ZalandoWorld({ roles: [undefined], status, age: 60 });
      world.pods[0].status = make.waiting('postgres', 'ErrImagePull', 'not found', ago(60));
      expect((await world.look()).findings.map(({ cause }) => cause)).toEqual(['ImagePullFailed']);
      expect((await world.look()).health).toBe('Blocked');
    },
  );

  test('the same on a pod that replaced one that served is Down', async () => {
    const world = new ZalandoWorld({ roles: [undefined] });
    world.pods[0].metadata.creationTimestamp = ago(10);
    world.pods[0].status = make.waiting('postgres', 'ErrImagePull', 'not found', ago(10));
    expect((await world.look()).verdict).toBe('Down/ImagePullFailed');
  });

  test.each([
    ['SyncFailed', 'could not sync cluster: could not sync services: boom', 'OperatorError'],
    [
      'SyncFailed',
      'could not read Secret PodEnvironmentSecretName: secrets "pod-env" not found',
      'MissingReference',
    ],
    ['Invalid', 'name must match {TEAM}-{NAME} format', 'InvalidConfiguration'],
  ])('%s with "%s" is %s, until the status is good again', async (status, message, cause) => {
    const world = new ZalandoWorld({ status });
    world.event(world.cluster, 'Sync', message, 10);
    expect(await world.look()).toMatchObject({
      verdict: `Degraded/${cause}`,
      finding: { evidence: [{ text: message }] },
    });
    world.cluster.status.PostgresClusterStatus = 'Running';
    expect((await world.look()).verdict).toBe('Healthy');
  });
});

describe('needless rollouts', () => {
  function thereAndBack(...between) {
    const world = new ZalandoWorld();
    world.revision('pg-a', 3, OLD);
    world.revision('pg-b', 2, 35, ...between);
    world.runRevision('pg-a');
    return world;
  }

  function changed(before, after) {
    const world = new ZalandoWorld();
    world.revision('pg-a', 1, OLD, before);
    world.revision('pg-b', 2, 5, after);
    return world;
  }

  test('A, B, A names the variables and no value, and ages out', async () => {
    const world = thereAndBack([]);
    world.objects.at(-2).data.spec.template.spec.containers[0].env.push({ name: 'TOKEN', value: 'hunter2' });
    const { verdict, finding, recheckAt } = await world.look();
    expect(verdict).toBe('Degraded/NeedlessRollout');
    expect(finding.evidence[0].text).toBe('lacks AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, TOKEN');
    expect(JSON.stringify(world.snapshot())).not.toContain('hunter2');
    expect((await world.look({ at: recheckAt })).verdict).toBe('Healthy');
    expect(recheckAt).toBeLessThan(NOW + 3 * HOUR);
  });

  test('an image that someone changed and changed back is not needless', async () => {
    const world = thereAndBack(FROM_SECRET, 'spilo:broken');
    expect((await world.look()).verdict).toBe('Degraded/NeedlessRollout');
    world.cluster.metadata.generation = 3;
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test("an edit does not hide a Secret's variables that went and came back, unless the spec names them", async () => {
    const world = thereAndBack([]);
    world.cluster.metadata.generation = 3;
    expect((await world.look()).verdict).toBe('Degraded/NeedlessRollout');
    world.cluster.metadata.managedFields = [{ time: ago(10), fieldsV1: { 'f:spec': {} } }];
    expect((await world.look()).verdict).toBe('Degraded/NeedlessRollout');
    world.cluster.spec.env = FROM_SECRET;
    expect((await world.look()).verdict).toBe('Healthy');
  });

  test("a Secret's variables that vanish are reported as soon as a running pod lacks them", async () => {
    const world = changed(FROM_SECRET, []);
    world.runRevision('pg-a');
    expect((await world.look()).verdict).toBe('Healthy');
    world.runRevision('pg-b');
    expect((await world.look()).verdict).toBe('Degraded/NeedlessRollout');
  });

  test('one key taken out of the Secret is advice, and alerts nobody', async () => {
    const world = changed(FROM_SECRET, FROM_SECRET.slice(1));
    world.runRevision('pg-b');
    expect(await world.look()).toMatchObject({ health: 'Healthy', finding: { severity: 'info' } });
  });

  test.each([
    [4, 90, 1, 'Degraded/NeedlessRollout'],
    [2, 30, 1, 'Healthy'],
    [4, OLD, 1, 'Healthy'],
    [4, 90, 5, 'Healthy'],
  ])('%d rollouts in %d minutes at generation %d: %s', async (count, minutes, generation, verdict) => {
    const world = new ZalandoWorld();
    world.cluster.metadata.generation = generation;
    for (const message of [BEGUN, 'Rolling update done - pods have been recreated'])
      world.step('Update', message, { count, first: minutes });
    expect((await world.look()).verdict).toBe(verdict);
  });

  test('a rollout that fails at every sync restarts nothing', async () => {
    const world = new ZalandoWorld({ status: 'SyncFailed' });
    world.step('Update', BEGUN, { count: 6, first: 30 });
    world.event(world.cluster, 'Sync', 'could not sync cluster: could not sync services: boom', 5);
    expect((await world.look()).findings.map(({ cause }) => cause)).toEqual(['OperatorError']);
  });

  test('variables that vanish from an edited spec are not judged without managedFields', async () => {
    const world = changed(FROM_SECRET, []);
    world.runRevision('pg-b');
    world.cluster.metadata.generation = 2;
    expect((await world.look()).findings).toEqual([]);
    world.cluster.metadata.managedFields = [{ time: ago(600), fieldsV1: { 'f:spec': {} } }];
    expect((await world.look()).verdict).toBe('Degraded/NeedlessRollout');
  });

  test.each([
    ['1.8.2', true],
    ['2.0.1', false],
  ])('operator %s is told to upgrade to 1.9.0: %s', async (version, isTold) => {
    const world = thereAndBack([]).operator(version);
    expect(JSON.stringify((await world.look()).finding.fix).includes('1.9.0')).toBe(isTold);
  });
});
