import { Database } from '../harness/lab/database.ts';
import { describeLab } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { startProxy } from '../harness/support/proxy.ts';
import { eventually, sleep, throughout } from '../harness/support/wait.ts';

const OURS = ['Available', 'Degraded', 'Provisioning', 'Unrecoverable'];
const foreign = (type, message = '') => ({
  type,
  status: 'True',
  reason: 'Theirs',
  message,
  lastTransitionTime: make.iso(),
});

describeLab('the conditions of a cluster that has served', ({ lab, own, watchedNamespace }) => {
  const typesOn = async (database) =>
    (await lab.api.get(database.resource)).status.conditions.map(({ type }) => type).sort();

  test.each([
    ['CrashLoop', {}, 'pg-1 keeps crashing', 'False'],
    ['OutOfMemory', { exitCode: 137, reason: 'OOMKilled' }, 'memory limit of 1Gi', 'False'],
    ['DataDirectoryDamaged', { log: make.LOST_CONTROL_FILE }, 'global/pg_control": No such file', 'True'],
  ])(
    'a healthy phase over a dead only instance gives Available=False/%s',
    async (cause, how, words, unrecoverable) => {
      const { namespace } = await watchedNamespace();
      const database = await Database.serving(lab, namespace);
      await database.reaches('Available=True/PrimaryReady');

      await database.crash(how);
      const { message } = await database.reaches(`Available=False/${cause}`);
      expect(message).toContain('although the operator reports "Cluster in healthy state"');
      expect(message).toContain(words);
      expect(await database.conditions()).toMatchObject({
        Ready: { status: 'True' },
        Unrecoverable: { status: unrecoverable },
      });
      expect((await lab.api.get(database.resource)).status.phase).toBe(make.HEALTHY);

      await database.recover();
      await database.reaches('Degraded=False/AsExpected');
    },
  );

  test('a second writer in a tight loop loses none of its writes, and does not starve ours', async () => {
    const { namespace } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    let [writes, isDone] = [0, false];
    const lost = [];
    const writer = (async () => {
      while (!isDone) {
        const before = (await database.conditions()).Counter?.message ?? '0';
        if (before !== String(writes)) lost.push(writes);
        // Each write also moves its entry to the end, so our entries' indexes keep shifting.
        await database.setStatus(
          {},
          foreign('Counter', String(++writes)),
          ...(writes % 3 ? [] : [make.readyCondition(true)]),
        );
      }
    })();

    try {
      for (let round = 0; round < 10; round++) {
        await database.crash();
        await database.reaches('Available=False/CrashLoop');
        await database.recover();
        await database.reaches('Available=True/PrimaryReady');
      }
    } finally {
      isDone = true;
      await writer;
    }
    expect(writes).toBeGreaterThan(10);
    expect(lost).toEqual([]);
    expect(await typesOn(database)).toEqual([...OURS, 'Counter', 'Ready'].sort());
  });

  test('ours come back when they are wiped, with the list or without it', async () => {
    const { namespace } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    for (const left of [[make.readyCondition(true)], null, []]) {
      await database.reaches('Available=True/PrimaryReady');
      await lab.api.setStatus(database.resource, { conditions: left });
      await eventually(async () =>
        expect(await typesOn(database)).toEqual([...OURS, ...(left ?? []).map(({ type }) => type)].sort()),
      );
    }
  });

  test('an unchanged cluster causes no write and no log read, across restarts of its container and of pgwhy', async () => {
    const proxy = own(await startProxy(lab));
    const { namespace, service, slack } = await watchedNamespace({ kubeconfig: proxy.kubeconfig });
    const fine = await Database.serving(lab, namespace, { name: 'fine' });
    const broken = await Database.serving(lab, namespace, { name: 'broken' });
    const at = make.iso();
    await broken.crash({ at, log: make.LOST_CONTROL_FILE });
    await eventually(() => expect(slack.messages).toHaveLength(1));
    // The message can come before the conditions and the Event.
    await fine.reaches('Available=True/PrimaryReady');
    await broken.reaches('Available=False/DataDirectoryDamaged');
    await eventually(async () =>
      expect(await broken.events()).toContainEqual(
        expect.objectContaining({ reason: 'DataDirectoryDamaged' }),
      ),
    );

    proxy.requests.length = 0;
    await broken.setStatus({ writeService: 'broken-rw' });
    await throughout(3000, () => expect([...proxy.reads(), ...proxy.writes()]).toEqual([]));

    await broken.crash({ log: make.LOST_CONTROL_FILE, restartCount: 9 });
    await service.stop();
    await service.start();
    await throughout(3000, () => expect(proxy.writes()).toEqual([]));
  });

  test('an entry of the same type that someone else wrote is left alone, and a prefix avoids the clash', async () => {
    const { namespace, service } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.reaches('Available=True/PrimaryReady');
    await database.setStatus({}, foreign('Provisioning', 'upstream'));
    await database.crash();
    await database.reaches('Available=False/CrashLoop');
    expect((await database.conditions()).Provisioning).toMatchObject({
      reason: 'Theirs',
      message: 'upstream',
    });
    await eventually(() => expect(service.process.stderr).toContain('set conditions.prefix'));

    await service.stop();
    await watchedNamespace({ config: { namespaces: [namespace], conditions: { prefix: 'pgwhy.io/' } } });
    await eventually(async () =>
      expect(await typesOn(database)).toEqual([
        'Provisioning',
        'Ready',
        ...OURS.map((type) => `pgwhy.io/${type}`),
      ]),
    );
  });

  test('pgwhy.io/ignore removes our conditions and closes the incident, until it is taken off', async () => {
    const { namespace, slack } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await eventually(() => expect(slack.messages).toHaveLength(1));

    await database.annotate({ 'pgwhy.io/ignore': 'true' });
    await eventually(async () => expect(await typesOn(database)).toEqual(['Ready']));
    await eventually(() => expect(slack.texts()[1]).toMatch(/is no longer watched/));
    await database.annotate({ 'pgwhy.io/ignore': null });
    await database.reaches('Available=False/CrashLoop');
  });

  test('hibernation, fencing, a rollout and deletion raise nothing', async () => {
    const { namespace, slack, service } = await watchedNamespace({ config: { incidents: { settle: '0s' } } });
    const [hibernated, fenced, rolled, deleted] = await Promise.all(
      ['hibernated', 'fenced', 'rolled', 'deleted'].map((name) => Database.serving(lab, namespace, { name })),
    );
    const unready = make.running('postgres', make.iso(Date.now() - 3_600_000), { ready: false });

    await hibernated.annotate({ 'cnpg.io/hibernation': 'on' });
    await hibernated.setStatus(
      {},
      { ...foreign('cnpg.io/hibernation'), status: 'False', reason: 'DeletingPods' },
    );
    await lab.api.remove(hibernated.pod());
    await hibernated.reaches('Available=False/Hibernated');
    await hibernated.annotate({ 'cnpg.io/hibernation': 'off' });
    await hibernated.reaches('Available=False/Restarting');
    await hibernated.addPod('hibernated-1', 'primary');

    await fenced.annotate({ 'cnpg.io/fencedInstances': '["*"]' });
    await sleep(500);
    await lab.api.setStatus(fenced.pod(), unready);
    await fenced.reaches('Available=False/Fenced');
    await fenced.annotate({ 'cnpg.io/fencedInstances': null });
    await fenced.reaches('Available=False/Restarting');
    await fenced.recover();

    await rolled.setStatus({ phase: 'Primary instance is being restarted without a switchover' });
    await lab.api.remove(rolled.pod());
    await rolled.reaches('Available=False/Restarting');
    await rolled.addPod('rolled-1', 'primary');
    await rolled.setStatus({ phase: make.HEALTHY });

    await lab.api.patch(deleted.resource, { metadata: { finalizers: ['example.com/hold'] } });
    await lab.api.remove(deleted.resource);
    await deleted.crash();

    for (const database of [hibernated, fenced, rolled])
      await database.reaches('Available=True/PrimaryReady');
    await throughout(2000, () => expect(slack.messages).toEqual([]));
    const verdicts = (await service.history())
      .filter(({ action }) => action === 'diagnosis.changed')
      .map(({ reason }) => reason);
    expect(verdicts.filter((reason) => !/^(Healthy|Progressing|Paused):/.test(reason))).toEqual([]);
  });
});
