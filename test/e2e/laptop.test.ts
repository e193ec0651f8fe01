// Looking at a fleet from outside: names, labels, several contexts, and what was edited.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathOf } from '../harness/lab/api.ts';
import { Database } from '../harness/lab/database.ts';
import { launch, pgwhy } from '../harness/support/cli.ts';
import { describeLab, expectOneLine, READ } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { freePorts, until } from '../harness/support/wait.ts';

describeLab('a fleet from a laptop', ({ lab }) => {
  let env;
  const run = (...args) => pgwhy(args, { env });
  const kubectl = (...args) =>
    launch(args, { bin: 'kubectl', env: { ...env, PATH: lab.path, HOME: lab.dir } }).ended;
  const json = async (...args) => JSON.parse((await run('diagnose', '-o', 'json', ...args)).stdout);
  const paths = async (...args) =>
    (await json(...args)).clusters.map(({ namespace, name }) => `${namespace}/${name}`);

  beforeAll(async () => {
    for (const namespace of ['shop', 'pay']) await lab.namespace(namespace);
    await Database.serving(lab, 'shop', { name: 'carts' });
    await Database.serving(lab, 'shop', { name: 'orders', instances: 2 });
    const broken = await Database.serving(lab, 'pay', { name: 'orders' });
    await lab.api.patch(broken.resource, { metadata: { labels: { team: 'payments' } } });
    await broken.crash({ log: make.LOST_CONTROL_FILE });

    // Two contexts reach the lab, each with a namespace of its own. Nothing listens for the third.
    const config = JSON.parse(readFileSync(lab.kubeconfig, 'utf8'));
    const [port] = await freePorts(1);
    config.clusters.push({ name: 'gone', cluster: { server: `https://127.0.0.1:${port}` } });
    for (const [name, cluster, namespace] of [
      ['eu', 'lab', 'pay'],
      ['us', 'lab', 'shop'],
      ['gone', 'gone'],
    ])
      config.contexts.push({ name, context: { cluster, user: 'admin', namespace } });
    env = { KUBECONFIG: join(lab.dir, 'fleet.kubeconfig') };
    writeFileSync(env.KUBECONFIG, JSON.stringify(config));
  });

  test('NAMESPACE/NAME stands for -n and a name', async () => {
    expect(await paths('shop/orders')).toEqual(['shop/orders']);
    expect(await paths('pay/orders', '-A')).toEqual(['pay/orders']);
    expect((await run('wait', 'shop/orders', '--timeout', '0')).code).toBe(0);
    expectOneLine(await run('diagnose', 'shop/orders', '-n', 'pay'), /leave out -n/);
    for (const name of ['shop/', '/orders', 'a/b/c'])
      expectOneLine(await run('diagnose', name), /is invalid/);
  });

  test('check takes labels and several contexts, and names the one that it cannot read', async () => {
    const check = async (...args) => {
      const { stdout, stderr } = await run('check', '-o', 'json', ...args);
      const { clusters, unreadContexts } = JSON.parse(stdout);
      return {
        found: clusters.map(({ context, name }) => `${context}/${name}`).sort(),
        unreadContexts,
        stderr,
      };
    };
    const contexts = ['--context', 'eu', '--context', 'us'];
    expect(await check(...contexts, '--context', 'gone')).toMatchObject({
      found: ['eu/orders', 'us/carts', 'us/orders'],
      unreadContexts: [{ context: 'gone' }],
      stderr: expect.stringContaining('context gone could not be read'),
    });
    expect(await check('carts', ...contexts)).toEqual({ found: ['us/carts'], stderr: '' });
    expect((await check('-l', 'team=payments', ...contexts)).found).toEqual(['eu/orders']);
    expectOneLine(
      await run('check', 'cart', ...contexts),
      /context us: no database named cart .*there are shop\/carts/,
    );
    expectOneLine(await run('check', '-f', '-', ...contexts), /one --context at most/);
  });

  test('an unknown or ambiguous name gets the candidates that the user may see', async () => {
    expectOneLine(
      await run('diagnose', 'orders'),
      /in namespace default; there are pay\/orders, shop\/orders, shop\/carts$/m,
    );
    expectOneLine(await run('diagnose', 'shop/orders-2'), /there are shop\/orders, /);
    const kubeconfig = await lab.kubeconfigFor('shopper', READ, 'shop');
    expectOneLine(
      await run('diagnose', 'shop/cart', '--kubeconfig', kubeconfig),
      /are shop\/carts, shop\/orders$/m,
    );
    expectOneLine(
      await run('diagnose', 'orders', '-A', '--save', join(lab.dir, 'x.zip')),
      /2 have that name: pay\/orders, shop\/orders/,
    );
    expectOneLine(await run('rebuild', 'shop/orders'), /no pod named orders .*; there is shop\/orders-2$/m);
    expect(await run('wait', 'shop/cart', '--timeout', '0')).toMatchObject({
      code: 3,
      stderr: expect.stringContaining('shop/cart does not exist; there are shop/carts'),
    });
  });

  test('-l chooses the same databases live and in a dump', async () => {
    const dump = join(lab.dir, 'dump.json');
    writeFileSync(dump, (await kubectl('get', 'clusters,pods,pvc', '-A', '-o', 'json')).stdout);
    for (const source of [['-A'], ['-f', dump]]) {
      expect(await paths(...source, '-l', 'team in (payments,search)')).toEqual(['pay/orders']);
      expect(await paths(...source, '-l', '!team', '-l', 'tier!=dev')).toEqual(['shop/carts', 'shop/orders']);
    }
    expect((await json('-A', '-l', 'team')).clusters[0].findings[0].cause).toBe('DataDirectoryDamaged');
    expect(await run('diagnose', '-A', '-l', 'team=none')).toMatchObject({
      code: 0,
      stderr: 'pgwhy: no database in any namespace has the labels team=none\n',
    });
    expectOneLine(await run('diagnose', '-l', 'team:payments'), /such as team=payments/);
  });

  test('a context that cannot be read is named and spoils no other', async () => {
    const contexts = (...names) => names.flatMap((name) => ['--context', name]);
    const all = contexts('eu', 'gone', 'us', 'typo', 'eu');
    const { clusters, unreadContexts } = await json(...all);
    expect(clusters.map(({ context, name }) => `${context} ${name}`)).toEqual([
      'eu orders',
      'us carts',
      'us orders',
    ]);
    expect(unreadContexts).toEqual([
      { context: 'gone', reason: expect.stringContaining('cannot reach the API server') },
      { context: 'typo', reason: expect.stringContaining('has no context "typo"') },
    ]);
    const commands = clusters[0].findings[0].fix.flatMap(({ command }) => command ?? []).join('\n');
    expect(new Set(commands.match(/kubectl \S+ \S+/g))).toEqual(new Set(['kubectl --context eu']));

    const text = await run('diagnose', ...all);
    expect(text.stdout).toMatch(/^CONTEXT +NAMESPACE .*\neu +pay +orders +Down /m);
    expect(text.stderr).toContain('pgwhy: context gone could not be read: ');
    expect(text.code).toBe(1);
    expect((await run('diagnose', '-o', 'markdown', ...all)).stdout).toMatch(
      /^\*\*Not read:\*\* context gone/,
    );
    expect((await run('diagnose', ...contexts('us', 'gone'))).code).toBe(2);
    expect((await run('diagnose', 'carts', ...contexts('us', 'eu'))).code).toBe(0);
    expectOneLine(
      await run('diagnose', 'cart', ...contexts('us', 'gone')),
      /shop\/carts in us.*; context gone could not/,
    );

    expect(await run('wait', 'carts', '--timeout', '0', ...contexts('gone', 'us'))).toMatchObject({
      code: 0,
      stderr: 'pgwhy: wait takes one --context; using the last, us\n',
    });
  });

  test("a look and a watcher both tell the edit before a crash, from the API server's own record", async () => {
    const namespace = await lab.namespace('edited');
    const postgresql = { shared_preload_libraries: ['pg_cron'] };
    const database = await Database.serving(lab, namespace, { postgresql });
    await lab.api.setStatus(database.pod(), make.waiting('postgres', 'ContainerCreating'));
    const waiting = launch(['wait', 'edited/pg', '--for', 'healthy', '--timeout', '90s'], { env });
    await until('the watcher', () => waiting.stderr.includes('waiting'));
    await until('a later second', () => make.iso() > database.resource.metadata.creationTimestamp);
    await lab.api.call('PATCH', `${pathOf(database.resource)}?fieldManager=argocd`, {
      spec: { postgresql: { shared_preload_libraries: ['pg_crn'] } },
    });
    expect((await json('edited/pg')).clusters).toMatchObject([{ findings: [], changes: [] }]);
    await database.crash({ log: make.LOST_CONTROL_FILE });

    const field = 'spec.postgresql.shared_preload_libraries';
    const [{ changes, findings }] = (await json('edited/pg')).clusters;
    expect(changes).toEqual([
      {
        time: expect.any(String),
        manager: 'argocd',
        object: { kind: 'Cluster', name: 'pg' },
        field,
        to: 'pg_crn',
      },
    ]);
    expect(findings[0].since >= changes[0].time).toBe(true);
    expect((await waiting.ended).stdout).toContain(`argocd changed ${field} from pg_cron to pg_crn`);
  });
});
