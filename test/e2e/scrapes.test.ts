// Every command against a real API server, with stand-ins for the instances' metrics and status.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Database } from '../harness/lab/database.ts';
import { startOperator } from '../harness/lab/operator.ts';
import { launch, pgwhy } from '../harness/support/cli.ts';
import { describeLab, READ, REBUILD, WRITE } from '../harness/support/e2e.ts';
import { MiB, startInstance } from '../harness/support/instances.ts';
import * as make from '../harness/support/objects.ts';
import { eventually, throughout, until } from '../harness/support/wait.ts';
import { pathOf } from '../harness/lab/api.ts';

const DIRECT = { postgresMetrics: { source: 'direct', interval: '1s' } };
const SOUND = { senders: { 'pg-2': {} } };
const DEAD_SLOT = { ...SOUND, wal: 700 * MiB, slots: { old: { held: 650 * MiB } } };
const SMALL = { instances: 2, storage: { size: '1Gi' } };

describeLab("the instances' statistics", ({ lab, own, watchedNamespace }) => {
  let count = 0;
  async function serving(namespace, spec, ...states) {
    const database = await Database.serving(lab, namespace ?? (await lab.namespace(`once-${++count}`)), spec);
    return { database, instances: (await database.serveStatistics(...states)).map(own) };
  }
  function flagsFor({ namespace }, config, kubeconfig = lab.kubeconfig) {
    const file = join(lab.dir, `config-${++count}.json`);
    writeFileSync(file, JSON.stringify(config));
    return ['-n', namespace, '--config', file, '--kubeconfig', kubeconfig];
  }
  const snapshots = async (service) =>
    /^pgwhy_events_total\{function="classify",outcome="done"\} (\d+)/m.exec(
      await (await service.get('/metrics')).text(),
    )[1];
  const scrapes = (instance, more) => {
    const goal = instance.requests.length + more;
    return until('scrapes', () => instance.requests.length >= goal);
  };

  test('run reports a dead slot once, keeps it while blind and through a restart, and resolves it', async () => {
    const { namespace, slack, service } = await watchedNamespace({
      config: { ...DIRECT, grace: { SlotRetainsWAL: '2s' } },
    });
    const { database, instances } = await serving(namespace, SMALL, SOUND, { isReplica: true });
    const [primary, replica] = instances;
    await database.reaches('Available=True/PrimaryReady');
    await scrapes(primary, 3);

    // Numbers that move send nothing, and a sound database costs one read.
    const sent = await snapshots(service);
    primary.requests.length = replica.requests.length = 0;
    primary.state = { ...SOUND, data: 200 * MiB, sessions: [{ application: 'orders', count: 50 }] };
    await scrapes(primary, 3);
    expect(await snapshots(service)).toBe(sent);
    expect([...new Set(primary.requests), ...replica.requests]).toEqual(['GET :9187/metrics']);

    primary.state = DEAD_SLOT;
    expect((await database.reaches('Degraded=True/SlotRetainsWAL')).message).toContain(
      'slot old is not being read and holds 650 MiB',
    );
    await eventually(() => expect(slack.messages).toHaveLength(1));

    primary.state = new Error('unreachable');
    await scrapes(primary, 4);
    await service.stop();
    await service.start();
    await scrapes(primary, 6);
    await eventually(() => expect(service.process.stderr).toMatch(/Metrics of Pod\/pg-1 cannot be read/));
    primary.state = DEAD_SLOT;
    await scrapes(primary, 4);
    await throughout(500, async () =>
      expect((await database.conditions()).Degraded.reason).toBe('SlotRetainsWAL'),
    );
    expect(slack.messages).toHaveLength(1);

    primary.state = SOUND;
    await database.reaches('Degraded=False/AsExpected');
    await eventually(() => expect(slack.messages).toHaveLength(2));
  });

  test('an incident that ended while pgwhy was down is resolved by the first scrape', async () => {
    const config = { ...DIRECT, grace: { SlotRetainsWAL: '1s' }, conditions: { enabled: false } };
    const { namespace, slack, service } = await watchedNamespace({ config });
    const [primary] = (await serving(namespace, SMALL, DEAD_SLOT, { isReplica: true })).instances;
    await eventually(() => expect(slack.messages).toHaveLength(1));
    await service.stop();
    primary.state = new Error('unreachable');
    await service.start();
    await scrapes(primary, 8);
    expect(slack.messages).toHaveLength(1);
    primary.state = SOUND;
    await eventually(() => expect(slack.messages).toHaveLength(2));
  });

  test('diagnose reads metrics over TLS, and what it saves replays alike', async () => {
    const { database } = await serving(undefined, {
      ...SMALL,
      instances: 1,
      monitoring: { tls: { enabled: true } },
    });
    const primary = own(await startInstance({ ...DEAD_SLOT, senders: {} }, { tls: lab.tls() }));
    await lab.api.call('PATCH', `${pathOf(database.pod())}/status`, { status: { podIP: primary.ip } });
    const zip = join(lab.dir, 'saved.zip');
    const live = await pgwhy(['diagnose', 'pg', ...flagsFor(database, DIRECT), '-o', 'json', '--save', zip]);
    const [{ summary, findings }] = JSON.parse(live.stdout).clusters;
    expect([live.code, findings[0].cause]).toEqual([1, 'SlotRetainsWAL']);

    primary.requests.length = 0;
    const replay = await pgwhy(['diagnose', '-f', zip, '-o', 'json']);
    expect(JSON.parse(replay.stdout).clusters[0].summary).toBe(summary);
    expect(primary.requests).toEqual([]);
  });

  test('auto dials a pod only from inside its cluster, and without the proxy says what is unseen', async () => {
    const { database, instances } = await serving(undefined, SMALL, DEAD_SLOT, { isReplica: true });
    const flags = flagsFor(database, {}, await lab.kubeconfigFor('reader', [...READ, ...WRITE]));
    const { hostname, port } = new URL(lab.server);
    const from = (KUBERNETES_SERVICE_PORT, ...command) =>
      pgwhy([...command, ...flags], { env: { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT } });

    const elsewhere = await from('1', 'diagnose');
    expect(elsewhere).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/Metrics of Pod\/pg-1 .*missing permission to get pods\/proxy/),
    });
    expect((await from('1', 'doctor', '--state-dir', lab.dir)).stdout).toMatch(
      /warning +PostgreSQL metrics: through pods\/proxy: missing permission/,
    );
    expect(instances[0].requests).toEqual([]);

    expect(await from(port, 'diagnose')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('SlotRetainsWAL'),
    });
    expect((await from(port, 'doctor', '--state-dir', lab.dir)).stdout).toMatch(
      /ok +PostgreSQL metrics: read by pod IP/,
    );
    instances[0].stop();
    expect((await from(port, 'doctor', '--state-dir', lab.dir)).stdout).toMatch(
      /warning +PostgreSQL metrics: .*Metrics of Pod\/pg-1: connect ECONNREFUSED/,
    );
  });

  test('wait does not call a database available while its commits hang', async () => {
    const { database, instances } = await serving(
      undefined,
      SMALL,
      { sync: 1 },
      { isReplica: true, isReceiving: false },
    );
    const waiting = launch(['wait', 'pg', ...flagsFor(database, DIRECT), '--timeout', '60s']);
    await until(
      'the cause',
      () => waiting.stderr.includes('commits hang') || waiting.child.exitCode !== null,
    );
    expect(waiting.child.exitCode).toBeNull();
    instances[0].state = { sync: 1, ...SOUND };
    expect((await waiting.ended).code).toBe(0);
  });

  test('auto rebuilds a Ready replica that needs removed WAL, once its replay has stood still', async () => {
    const remediation = { mode: 'auto', after: '3s', primaryStableFor: 0 };
    const kubeconfig = await lab.kubeconfigFor('pgwhy', [...READ, ...WRITE, ...REBUILD]);
    const { namespace, service } = await watchedNamespace({
      config: { ...DIRECT, remediation, grace: { default: '1s' } },
      kubeconfig,
    });
    const stuck = { isReplica: true, isReceiving: false, written: 48 * MiB };
    const { database, instances } = await serving(namespace, SMALL, SOUND, stuck);
    await database.annotate({ 'pgwhy.io/auto-rebuild': 'true' });
    const removed = make.logLine.postgres(
      'FATAL',
      'could not receive data from WAL stream: ERROR:  requested WAL segment 000000010000000000000003 has already been removed',
    );
    lab.kubelet.setLog(database.pod(1), 'postgres', '');
    lab.kubelet.setLog(
      database.pod(2),
      'postgres',
      JSON.stringify({ ...JSON.parse(removed), ts: make.iso(Date.now() + 1000) }),
    );
    const operator = own(startOperator(database));
    instances[0].state = {};

    await database.reaches('Degraded=True/WALUnavailable');
    await until('the replica to be replaced', () => operator.replaced.length > 0, 60_000);
    const accepted = (await service.history()).find(({ action }) => action === 'rebuild.accept');
    expect(accepted.reason).toMatch(
      /opted in to, is accepted for WALUnavailable.*log-and-status, stood-still, no-archive/,
    );
  });
});
