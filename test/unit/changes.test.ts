// When a trouble began, and what was edited just before.
import { clusterAsMarkdown } from '../../cli/output/markdown.ts';
import { clusterAsText } from '../../cli/output/text.ts';
import { reportOf } from '../../cli/report.ts';
import { fingerprint } from '../../forwarder/fingerprint.ts';
import { History } from '../../forwarder/history.ts';
import { diagnose } from '../../shared/core/diagnose.ts';
import { fit, SNAPSHOT_BYTES } from '../../shared/core/snapshot/fit.ts';
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { unpainted } from '../harness/support/fleet.ts';
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

const config = configSchema.parse({});
const LIBRARIES = 'spec.postgresql.shared_preload_libraries';
const at = (minutes) => Date.parse(ago(minutes));

/** The second instance has crashed since so many minutes ago. */
function crashed(world = World.serving({ instances: 3 }), minutes = 10) {
  world.pods[1].status = make.crashLooping({ at: ago(minutes) });
  return world;
}

/** Records a manager's last write, with the fields that it owns. */
function wrote({ cluster: { metadata } }, manager, minutes, ...paths) {
  const fieldsV1 = {};
  for (const path of paths)
    (Array.isArray(path) ? path : path.split('.')).reduce((node, key) => (node[`f:${key}`] ??= {}), fieldsV1);
  const others = (metadata.managedFields ?? []).filter((entry) => entry.manager !== manager);
  metadata.managedFields = [...others, { manager, time: ago(minutes), fieldsV1 }];
  metadata.generation = (metadata.generation ?? 1) + 1;
}

function watcher(world, minutes = 120) {
  const history = new History();
  history.noteMovement(at(minutes));
  const see = (when) => {
    history.noteResource(world.snapshot(), at(when));
    const snapshot = world.snapshot({ witnessed: history.times, at: at(when) });
    const { diagnosis } = diagnose(snapshot, config);
    history.noteDiagnosis(diagnosis, {}, at(when));
    return { snapshot, diagnosis, ...diagnosis };
  };
  see(minutes);
  return see;
}

describe('a finding begins', () => {
  test('when its pod stopped being ready, however recently a watcher came', () => {
    expect(watcher(crashed(), 5)(0).findings[0].since).toBe(ago(10));
  });

  test("at a Job's first failed attempt, not its last", async () => {
    const world = World.bootstrapping();
    world.attempt(make.ended('initdb', 1, ago(25)), 26);
    expect((await world.failJob('').look()).finding.since).toBe(ago(25));
  });

  test('when the objects last moved, not when watching began', () => {
    const world = World.bootstrapping({ age: 600 });
    expect(watcher(world, 60)(0).findings).toMatchObject([{ cause: 'ProvisioningStalled', since: ago(600) }]);
  });
});

describe('a single look', () => {
  const preloading = () =>
    crashed(World.serving({ instances: 3, postgresql: { shared_preload_libraries: ['pg_crn'] } }));

  test('names the field and the manager, and takes the old value from what was last applied', async () => {
    const world = preloading();
    const applied = { spec: { postgresql: { shared_preload_libraries: ['pg_cron'] } } };
    world.cluster.metadata.annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(applied),
    };
    wrote(world, 'kubectl-client-side-apply', world.age, 'spec.instances');
    wrote(world, 'kubectl-edit', 11, LIBRARIES);
    const snapshot = world.snapshot();
    const report = reportOf(snapshot, diagnose(snapshot, config).diagnosis);
    const object = { kind: 'Cluster', name: 'pg' };
    expect(report.changes).toEqual([
      { time: ago(11), manager: 'kubectl-edit', object, field: LIBRARIES, from: 'pg_cron', to: 'pg_crn' },
    ]);
    const text = clusterAsText(report, unpainted, NOW);
    expect(text).toContain(`Since ${ago(10)} (10m).`);
    expect(text).toContain(`1m before it began: kubectl-edit changed ${LIBRARIES} from pg_cron to pg_crn\n`);
    expect(clusterAsMarkdown(report)).toContain(`kubectl-edit changed \`${LIBRARIES}\` from \`pg_cron\``);
  });

  test('does not guess which of its fields a manager changed', async () => {
    const world = preloading();
    wrote(world, 'helm', 12, 'spec.storage.size', 'spec.storage.storageClass');
    const many = ['instances', 'imageName', 'resources.requests.cpu', 'resources.limits.memory'];
    wrote(world, 'argocd', 11, LIBRARIES, ...many.map((field) => `spec.${field}`));
    const [all, few] = (await world.look()).changes;
    expect(all).toEqual({ time: ago(11), manager: 'argocd', object: all.object, field: 'spec' });
    expect(few).toMatchObject({
      field: 'spec.storage',
      among: [{ field: 'spec.storage.size', to: '10Gi' }, { field: 'spec.storage.storageClass' }],
    });
  });

  test.each([
    ['cnpg', () => World.serving({ instances: 3 }), 'imageName'],
    ['zalando', () => new ZalandoWorld(), 'dockerImage'],
  ])(
    'under %s, reads the old image from a pod that the rollout has not reached',
    async (_, create, field) => {
      const world = crashed(create());
      const [{ image }] = world.pods[0].spec.containers;
      world.cluster.spec[field] = world.pods[1].spec.containers[0].image = 'registry.example/pg:18';
      world.pods[1].metadata.creationTimestamp = ago(10);
      const others = Object.keys(world.cluster.spec).map((key) => `spec.${key}`);
      wrote(world, 'argocd', 11, ...others, 'spec.storage.size', 'spec.volume.size');
      expect((await world.look()).changes).toMatchObject([
        { manager: 'argocd', field: `spec.${field}`, from: image, to: 'registry.example/pg:18' },
      ]);
    },
  );

  test.each([
    ['hours before', (world) => wrote(world, 'argocd', 200, LIBRARIES)],
    ['after it began', (world) => wrote(world, 'argocd', 5, LIBRARIES)],
    ['of the status', (world) => wrote(world, 'manager', 11, 'status.phase')],
    [
      'that left the first generation as it was',
      (world) => (wrote(world, 'argocd', 11, LIBRARIES), (world.cluster.metadata.generation = 1)),
    ],
    [
      'that created it',
      (world) => (
        wrote(world, 'argocd', 11, LIBRARIES),
        (world.cluster.metadata.creationTimestamp = ago(11))
      ),
    ],
  ])('leaves out a write %s', async (_, write) => {
    const world = preloading();
    write(world);
    const { finding, changes } = await world.look();
    expect([finding.since, changes]).toEqual([ago(10), undefined]);
  });
});

describe('a watcher', () => {
  test.each([
    ['cnpg', () => World.serving({ instances: 3 })],
    ['zalando', () => new ZalandoWorld()],
  ])('under %s, tells each field with both values, and who wrote it', (_, create) => {
    const world = create();
    world.cluster.spec.postgresql = { parameters: { max_connections: '100', work_mem: '4MB' } };
    const see = watcher(world);
    world.cluster.spec.postgresql.parameters = { max_connections: '5', wal_level: 'minimal' };
    const field = (name) => `spec.postgresql.parameters.${name}`;
    wrote(world, 'argocd', 11, field('max_connections'), field('wal_level'));
    see(11);
    crashed(world);
    const write = { time: ago(11), manager: 'argocd' };
    expect(see(0).changes).toMatchObject([
      { ...write, field: field('max_connections'), from: '100', to: '5' },
      { ...write, field: field('wal_level'), from: '(unset)', to: 'minimal' },
      { ...write, field: field('work_mem'), from: '4MB', to: '(unset)' },
    ]);
  });

  test('names a field that may hold a secret, and keeps its value nowhere', () => {
    const specWith = (secret, pin) => ({
      env: [{ name: 'X', value: secret }],
      postgresql: {
        pg_hba: [`host all all all ldap ldapbindpasswd=${secret}`],
        parameters: { 'app.pin': pin, primary_conninfo: `host=a ${secret}`, ssl_passphrase: pin },
      },
      bootstrap: { initdb: { postInitSQL: [`SELECT '${secret}'`] } },
      standby: { standby_host: secret },
    });
    const world = World.serving({ instances: 3, ...specWith('hunter1', 91827364) });
    const see = watcher(world);
    world.cluster.metadata.annotations = {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(world.cluster),
    };
    Object.assign(world.cluster.spec, specWith('hunter2', 91827365));
    wrote(world, 'kubectl-edit', 11, 'spec.env', 'spec.postgresql.pg_hba');
    see(11);
    crashed(world);
    const { changes, snapshot } = see(0);
    expect(changes.map(({ field }) => field.split('.').at(-1)).sort()).toEqual([
      'env',
      'pg_hba',
      'pin',
      'postInitSQL',
      'primary_conninfo',
      'ssl_passphrase',
      'standby_host',
    ]);
    expect(JSON.stringify([changes, snapshot])).not.toMatch(/hunter|9182736/);
  });

  test('blames nobody for a write that changed no setting, or for a removal that Kubernetes does not record', () => {
    const world = World.serving({ instances: 3, priorityClassName: 'gold' });
    wrote(world, 'argocd', 200, 'spec.instances');
    const see = watcher(world);
    wrote(world, 'argocd', 20, 'spec.instances');
    see(20);
    delete world.cluster.spec.priorityClassName;
    see(11);
    crashed(world);
    const object = { kind: 'Cluster', name: 'pg' };
    expect(see(0).changes).toEqual([
      { time: ago(11), object, field: 'spec.priorityClassName', from: 'gold', to: '(unset)' },
    ]);
  });

  test('keeps the edit before the trouble through many attempts at a fix, and across the bus', () => {
    const world = World.serving({ instances: 3 });
    const see = watcher(world);
    const edit = (value, minutes) => {
      world.cluster.spec.startDelay = value;
      wrote(world, 'argocd', minutes, 'spec.startDelay');
      return see(minutes);
    };
    edit(1, 31);
    crashed(world, 30);
    for (let minutes = 25; minutes > 0; minutes--) edit(100 + minutes, minutes);
    const { snapshot, changes } = see(0);
    expect(changes).toMatchObject([{ time: ago(31), to: '1' }]);
    const received = snapshotSchema.parse(JSON.parse(JSON.stringify(fit(snapshot))));
    expect(diagnose(received, config).diagnosis.changes).toEqual(changes);
  });

  test('forgets the edits of a healthy database after a day, which is no news', () => {
    const world = World.serving({ instances: 3 });
    const see = watcher(world);
    world.cluster.spec.startDelay = 1;
    const looks = [100, -1500, -1501].map(see);
    expect(looks.map(({ snapshot }) => snapshot.witnessed.edits?.length)).toEqual([1, 1, undefined]);
    expect(new Set(looks.map(({ snapshot, diagnosis }) => fingerprint(snapshot, diagnosis))).size).toBe(1);
  });

  test('has no news in a start that drifts', () => {
    const { snapshot, diagnosis } = watcher(crashed())(0);
    const findings = diagnosis.findings.map((finding) => ({ ...finding, since: ago(1) }));
    const changes = [{ time: ago(2), object: findings[0].object, field: 'spec' }];
    expect(fingerprint(snapshot, { ...diagnosis, findings, changes })).toBe(fingerprint(snapshot, diagnosis));
  });

  test('sends a snapshot that fits, however large the spec and its edits are', () => {
    const world = crashed();
    const see = watcher(world);
    const wide = (value) =>
      Object.fromEntries(Array.from({ length: 40 }, (_, key) => [`k${key}`.padEnd(99, 'x'), value]));
    for (const value of [1, 2, 3]) {
      world.cluster.spec.extra = wide(wide(value));
      see(20 - value);
    }
    const fitted = fit(see(0).snapshot);
    expect(Buffer.byteLength(JSON.stringify(fitted))).toBeLessThan(SNAPSHOT_BYTES);
    expect(fitted.trimmed).toBeUndefined();
  });
});

test('the same finding on three pods is said once, and JSON keeps each', async () => {
  const world = World.serving({ instances: 3 });
  for (const pod of world.pods) {
    pod.status = make.crashLooping({ at: ago(10), exitCode: 137, reason: 'OOMKilled' });
  }
  const report = reportOf(world.snapshot(), await world.look());
  expect(report.findings.map(({ cause }) => cause)).toEqual(Array(3).fill('OutOfMemory'));
  for (const text of [clusterAsText(report, unpainted), clusterAsMarkdown(report)]) {
    expect(text.match(/OutOfMemory/g)).toHaveLength(1);
    expect(text.match(/exited with code 137/g)).toHaveLength(1);
    expect(text).toContain('The same holds for pg-2 and pg-3.');
  }
});
