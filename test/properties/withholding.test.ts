// Withholding any one kind of evidence resolves nothing and makes nothing vaguer. Only the stored state remembers.
import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { savedSource } from '../../cli/dump/source.ts';
import { afterSnapshot } from '../../functions/classify/transitions.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { databaseState } from '../../shared/core/model/state.ts';
import { examine } from '../../shared/core/examine.ts';
import { PARTS } from '../../shared/core/snapshot/parts.ts';
import { ROOT } from '../harness/support/cli.ts';
import { ago, NOW, World } from '../harness/support/world.ts';
import * as make from '../harness/support/objects.ts';

const settings = configSchema.parse({ incidents: { settle: 0, resolveAfter: 0 } });
const EVIDENCE = [...PARTS, 'logs', 'operatorLog'];
const MINUTE = 60_000;

function failedBackup(error = 'exit status 1') {
  const world = World.serving();
  const spec = { cluster: { name: 'pg' } };
  const backup = {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'Backup',
    metadata: { namespace: 'db', name: 'nightly' },
    spec,
  };
  world.add(backup, { phase: 'failed', error, stoppedAt: ago(29) }, 30);
  return world;
}

function damaged(instances = 1) {
  const world = World.serving({ instances });
  const pod = world.pods.at(-1);
  pod.status = make.crashLooping({ at: ago(30) });
  world.logs[pod.metadata.name] = make.LOST_CONTROL_FILE;
  return world;
}

function lostNode() {
  const world = World.serving({ instances: 2 });
  const gone = { conditions: [{ type: 'Ready', status: 'Unknown', lastTransitionTime: ago(30) }] };
  world.add({ kind: 'Node', metadata: { name: 'node-2' } }, gone);
  world.pods[1].spec.nodeName = 'node-2';
  world.pods[1].status = make.running('postgres', ago(30), { ready: false });
  return world;
}

function withoutOperator() {
  const world = World.serving();
  const metadata = {
    namespace: 'operators',
    name: 'cnpg',
    labels: { 'app.kubernetes.io/name': 'cloudnative-pg' },
  };
  world.add({ kind: 'Pod', metadata, spec: { containers: [] } }, make.crashLooping({ at: ago(30) }));
  return world;
}

function refusedToOperator() {
  const world = new World();
  world.operatorLog = JSON.stringify({
    level: 'error',
    ts: ago(1),
    msg: 'Reconciler error',
    namespace: 'db',
    name: 'pg',
    error: 'admission webhook "storage.example.com" denied the request: no',
  });
  return world;
}

function overdue() {
  const world = World.serving();
  const schedule = {
    apiVersion: 'postgresql.cnpg.io/v1',
    kind: 'ScheduledBackup',
    metadata: { namespace: 'db', name: 'nightly' },
  };
  world.add({ ...schedule, spec: { cluster: { name: 'pg' } } }, { nextScheduleTime: ago(600) });
  return world;
}

async function saved(name, at) {
  const source = await savedSource([`${ROOT}/test/fixtures/cases/${name}`], Date.parse(at), settings);
  return [name, (await examine(source.snapshots[0], source.reader, settings)).snapshot];
}

const expected = JSON.parse(readFileSync(`${ROOT}/test/fixtures/cases/expected.json`, 'utf8'));
const built = { failedBackup, damaged, lostNode, withoutOperator, refusedToOperator, overdue };
const cases = [
  ...(await Promise.all(Object.entries(expected).map(([name, { at }]) => saved(name, at)))),
  ...(await Promise.all(Object.entries(built).map(async ([name, build]) => [name, await build().observe()]))),
  [
    'a backup that the store refused',
    await failedBackup('An error occurred (AccessDenied) when calling the PutObject operation').observe(),
  ],
  ['a damaged replica', await damaged(2).observe()],
];

/** What a forwarder that has just started sends, if it cannot read this kind. */
function without(kind, snapshot) {
  if (kind === 'logs')
    return {
      ...snapshot,
      logs: snapshot.logs.map((log) => ({ ...log, lines: [], activity: undefined, unread: 'forbidden' })),
    };
  if (kind === 'operatorLog')
    return { ...snapshot, operatorLog: snapshot.operatorLog && { lines: [], unread: 'forbidden' } };
  return { ...snapshot, [kind]: [], unread: { ...snapshot.unread, [kind]: 'forbidden' } };
}

function after(state, snapshot) {
  const order = { epoch: (state?.order.epoch ?? 0) + 1, sequence: 1 };
  const next = afterSnapshot(state && { ...state, outbox: [] }, { site: 'lab', order, snapshot }, settings);
  return databaseState.parse(JSON.parse(JSON.stringify(next)));
}

const told = ({ incidents: { incident } }) =>
  incident && [
    incident.id,
    incident.health,
    incident.finding.cause,
    incident.finding.evidence[0],
    incident.ending,
  ];

const shown = ({ diagnosis: { health, findings, conditions } }) => ({
  health,
  findings: findings.filter(({ severity }) => severity !== 'info').map(({ cause }) => cause),
  trouble: conditions
    .map(({ type, status, reason }) => `${type}=${status}/${reason}`)
    .filter((each) => /^(?:Provisioning|Available)=False|^(?:Degraded|Unrecoverable)=True/.test(each)),
});

function expectNoLoss(before, now) {
  expect(told(now)).toEqual(told(before));
  // Without its pods a database is said to be out of sight, and its incident stands as it was.
  if (before.incidents.incident && now.diagnosis.health !== 'Unknown')
    expect(shown(now)).toEqual(shown(before));
}

test('the built cases each open an incident', async () => {
  const snapshots = await Promise.all(Object.values(built).map((build) => build().observe()));
  const causes = snapshots.map((snapshot) => after(undefined, snapshot).incidents.incident?.finding.cause);
  expect(causes).toEqual([
    'BackupFailed',
    'DataDirectoryDamaged',
    'NodeLost',
    'OperatorUnavailable',
    'AdmissionDenied',
    'BackupOverdue',
  ]);
});

describe.each(EVIDENCE)('without %s', (kind) => {
  test.each(cases)('%s is no less than it was', (_, snapshot) => {
    const before = after(undefined, snapshot);
    const now = after(before, without(kind, snapshot));
    expectNoLoss(before, now);
    if (kind !== 'pods' && before.incidents.incident)
      expect(now.diagnosis.health).toBe(before.diagnosis.health);
  });
});

test.each(cases)('%s is still remembered after a spell without its pods', (_, snapshot) => {
  const before = after(undefined, snapshot);
  const blind = after(before, without('pods', snapshot));
  for (const kind of ['backups', 'logs', 'events', 'nodes'])
    expectNoLoss(before, after(blind, without(kind, snapshot)));
});

test('nor is anything lost as one gap follows another, and all is as before once they close', () => {
  const anyCase = fc.constantFrom(
    ...cases.map(([name, snapshot]) => ({ snapshot, [fc.toStringMethod]: () => name })),
  );
  fc.assert(
    fc.property(
      anyCase,
      fc.array(fc.constantFrom(...EVIDENCE), { minLength: 2, maxLength: 5 }),
      ({ snapshot }, kinds) => {
        const before = after(undefined, snapshot);
        let state = before;
        for (const kind of kinds) expectNoLoss(before, (state = after(state, without(kind, snapshot))));
        expect(after(state, snapshot).diagnosis).toEqual(before.diagnosis);
      },
    ),
    { seed: 20261102, numRuns: 250 },
  );
});

test.each([
  ['backups', failedBackup],
  ['logs', damaged],
])('a state in format 1 loses nothing without %s', async (kind, build) => {
  const snapshot = await build().observe();
  const before = after(undefined, snapshot);
  delete before.diagnosis.lastKnown;
  const now = after(before, without(kind, snapshot));
  expect(now.diagnosis).toMatchObject({
    summary: before.diagnosis.summary,
    conditions: before.diagnosis.conditions,
  });
  expect(told(now)).toEqual(told(before));
});

describe('what can still be read ends or replaces the finding:', () => {
  async function next(world, kind, change) {
    const before = after(undefined, await world.observe());
    change(world);
    const { diagnosis, incidents } = after(before, without(kind, await world.observe({ at: NOW + MINUTE })));
    return [
      diagnosis.health,
      ...diagnosis.findings.map(({ cause }) => cause),
      incidents.incident.ending?.as ?? 'open',
    ].join(' ');
  }

  test('a damaged instance is ready again', async () => {
    expect(
      await next(damaged(), 'logs', (it) => (it.pods[0].status = make.running('postgres', ago(0)))),
    ).toBe('Healthy recovered');
  });

  test('it is now killed for its memory', async () => {
    const killed = make.crashLooping({ at: ago(0), exitCode: 137, reason: 'OOMKilled' });
    expect(await next(damaged(), 'logs', (it) => (it.pods[0].status = killed))).toBe('Down OutOfMemory open');
  });

  test('another instance crashes in its place', async () => {
    const swap = ({ pods: [primary, replica] }) =>
      ([primary.status, replica.status] = [replica.status, primary.status]);
    expect(await next(damaged(2), 'logs', swap)).toBe('Down CrashLoop open');
  });

  test('the Cluster records a later backup', async () => {
    expect(
      await next(failedBackup(), 'backups', (it) => (it.cluster.status.lastSuccessfulBackup = ago(0))),
    ).toBe('Healthy recovered');
  });

  test('new trouble is told beside the backup that cannot be seen', async () => {
    expect(
      await next(failedBackup(), 'backups', (it) => (it.pods[0].status = make.crashLooping({ at: ago(0) }))),
    ).toBe('Down CrashLoop BackupFailed open');
  });

  test('a refused Job gets its pod', async () => {
    const world = World.bootstrapping();
    world.refuse('violates PodSecurity "restricted:latest"');
    expect(await next(world, 'events', (it) => it.attempt(make.running('initdb', ago(0)), 0))).toBe(
      'Progressing recovered',
    );
  });
});
