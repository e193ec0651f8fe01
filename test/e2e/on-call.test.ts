// `ack`, `silence`, `unsilence` and `routes` against a real API server.
import { installKinds } from '../harness/lab/crds.ts';
import { Database } from '../harness/lab/database.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ } from '../harness/support/e2e.ts';
import { eventually } from '../harness/support/wait.ts';
import * as zalando from '../harness/support/zalando.ts';

describeLab('the commands for those on call', ({ lab, watchedNamespace }) => {
  const run = (...args) => pgwhy(['--kubeconfig', lab.kubeconfig, ...args]);
  const namespaceOf = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const keysOn = async (object) => Object.keys((await lab.api.get(object)).metadata.annotations ?? {}).sort();
  const trail = async (service, name, ...expected) =>
    eventually(async () => {
      const records = (await service.history('-A')).filter(
        ({ action, database }) => /^(ack|silence)\./.test(action) && database.name === name,
      );
      expect(records.map(({ reason }) => reason)).toEqual(
        expected.map((text) => expect.stringContaining(text)),
      );
    });
  beforeAll(() => installKinds(lab, 'postgresql'));

  test('a Cluster is acknowledged, silenced and unsilenced by its annotations, and a short silence runs out', async () => {
    const { namespace, slack, service } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash({ exitCode: 137, reason: 'OOMKilled' });
    await eventually(() => expect(slack.texts()).toHaveLength(1));
    expect(JSON.stringify(slack.messages)).toContain(`Acknowledge: pgwhy ack ${namespace}/pg`);

    const steps = [
      [['ack'], 'Acknowledged by'],
      [['silence', '--for', '1h', '--reason', 'new "disk"'], ': new "disk".'],
      [['unsilence'], 'was lifted by'],
    ];
    for (const [index, [args]] of steps.entries()) {
      expect(await run(...args, `${namespace}/pg`)).toMatchObject({ code: 0, stderr: '' });
      await eventually(() => expect(slack.texts()).toHaveLength(index + 2));
    }
    expect(await keysOn(database.resource)).toEqual(['pgwhy.io/ack', 'pgwhy.io/silence']);
    await run('silence', 'pg', '-n', namespace, '--for', '4s');
    await trail(service, 'pg', ...steps.map(([, text]) => text), 'Silenced by', 'has run out');
  });

  test("a postgresql is left as it is: its Namespace gets a key that names it, and its neighbour isn't silenced", async () => {
    const { namespace, service } = await watchedNamespace();
    const [one] = await Promise.all(
      ['one', 'two'].map((name) => lab.api.create(zalando.postgresql(namespace, name))),
    );
    await run('silence', `${namespace}/one`, '--for', '1h');
    expect(await keysOn(namespaceOf(namespace))).toEqual([
      'silence-until.pgwhy.io/one',
      'silence.pgwhy.io/one',
    ]);
    await trail(service, 'one', 'Silenced by');
    await run('unsilence', `${namespace}/one`);
    await trail(service, 'one', 'Silenced by', 'was lifted by');
    await run('ack', `${namespace}/one`);
    await trail(service, 'one', 'Silenced by', 'was lifted by', 'by ');
    await trail(service, 'two');
    expect((await lab.api.get(one)).metadata.resourceVersion).toBe(one.metadata.resourceVersion);
  });

  test('bad input, or no right to patch, gets one line and changes nothing', async () => {
    const made = [];
    for (const name of ['east', 'west'])
      made.push((await Database.create(lab, await lab.namespace(name), { name: 'orders' })).resource);
    await lab.api.create(zalando.postgresql('west', 'orders'));
    const reader = await lab.kubeconfigFor('reader', READ);
    for (const [args, pattern] of [
      [['silence', 'east/orders', '--for', '2'], /a duration such as 30s/],
      [['silence', 'east/orders', '--for', '0'], /between 1s and 90d/],
      [['silence', 'east/orders'], /--for/],
      [['silence', 'east/orders', '--for', '1h', '--reason', 'x'.repeat(201)], /at most 200/],
      [['ack', 'east/ordres'], /no database named ordres in namespace east; did you mean east\/orders/],
      [['ack', 'orders'], /did you mean east\/orders, west\/orders/],
      [['ack', 'orders', '-A'], /pass one of east\/orders, west\/orders/],
      [['unsilence', 'west/orders'], /pass --operator cnpg or zalando/],
      [['ack', 'east/orders', '--kubeconfig', reader], /patch/],
    ])
      expectOneLine(await run(...args), pattern);
    for (const object of [...made, namespaceOf('west')]) expect(await keysOn(object)).toEqual([]);
    expect((await run('ack', 'west/orders', '--operator', 'cnpg')).code).toBe(0);
  });

  test('routes says who would hear, and names what nobody would hear of', async () => {
    const config = ['--config', `${ROOT}/examples/teams.yaml`];
    const namespace = await lab.namespace('pay', { team: 'payments', tier: 'production' });
    await Database.create(lab, namespace);
    await (
      await Database.create(lab, namespace, { name: 'scratch' })
    ).annotate({ 'pgwhy.io/ignore': 'true' });
    expect((await run('routes', '-n', namespace, ...config)).stdout.split('\n')).toEqual([
      'pay/pg',
      '  chat in C0PAYMENTS, by routes.0',
      '  pager, by routes.3, when Down',
      '  chat in C0PLATFORM, by routes.3, when Down',
      'pay/scratch',
      '  nobody',
      '  it or its namespace has the annotation pgwhy.io/ignore',
      '',
      'Nobody would hear of pay/scratch.',
      '',
    ]);
    expect(JSON.parse((await run('routes', 'pay/pg', '-o', 'json')).stdout)).toMatchObject({
      databases: [{ listeners: [], unheardWhen: ['Degraded', 'Blocked', 'Down'] }],
      unheard: [{ namespace, name: 'pg' }],
    });
  });
});
