// An operator is one folder and one line in the registry: this adds both to a copy of the source, and uses the result.
import { execFileSync } from 'node:child_process';
import { appendFileSync, cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openCrd } from '../harness/lab/crds.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { describeLab } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { eventually, until } from '../harness/support/wait.ts';

const GROUP = 'acme.example.com';
const copy = mkdtempSync(join(tmpdir(), 'pgwhy-third-'));
const bin = join(copy, 'dist/pgwhy.cjs');

beforeAll(() => {
  for (const entry of [
    'cli',
    'forwarder',
    'functions',
    'infra',
    'runtime',
    'scripts',
    'shared',
    'package.json',
    'tsconfig.json',
  ])
    cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));

  const operators = join(copy, 'shared/core/operators');
  cpSync(join(ROOT, 'test/fixtures/third-operator'), join(operators, 'acme'), { recursive: true });
  appendFileSync(join(operators, 'registry.ts'), "export { acme } from './acme/operator.ts';\n");

  execFileSync('npm', ['run', '--silent', 'build'], { cwd: copy });
}, 300_000);
afterAll(() => rmSync(copy, { recursive: true }));

const server = (namespace) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'Server',
  metadata: { namespace, name: 'shop' },
  spec: { members: 2 },
});

const pod = (namespace, name, role, label = `${GROUP}/server`) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace, name, labels: { [label]: 'shop', [`${GROUP}/role`]: role } },
  spec: { containers: [{ name: 'database', image: 'acme/postgres:1' }] },
});

const dataExport = (namespace) => ({
  apiVersion: `${GROUP}/v1`,
  kind: 'Export',
  metadata: { namespace, name: 'nightly' },
  spec: { cluster: { name: 'shop' }, bucket: 'b' },
});

function crashing() {
  const status = make.crashLooping();
  status.containerStatuses[0].name = 'database';
  return status;
}

const said = (line) => JSON.stringify({ said: line });
const DISK_FULL = said('FATAL:  could not write to file "pg_wal/xlogtemp.31": No space left on device');

describe('a dump of its database', () => {
  async function diagnose(log, { config = {}, label, typed = true } = {}) {
    const folder = mkdtempSync(join(copy, 'dump-'));
    const items = [
      server('db'),
      { ...pod('db', 'shop-0', 'writer', label), status: make.running('database') },
      { ...pod('db', 'shop-1', 'reader', label), status: crashing() },
    ].map((object) => (typed ? object : { ...object, kind: undefined, apiVersion: undefined }));
    items.push({ ...dataExport('db'), status: { failure: 'the bucket is gone' } });
    mkdirSync(join(folder, 'logs'));
    writeFileSync(join(folder, 'objects.json'), JSON.stringify({ items }));
    writeFileSync(join(folder, 'logs/shop-1-database.jsonl'), log);
    writeFileSync(`${folder}.json`, JSON.stringify(config));
    const { stdout } = await pgwhy(['diagnose', '-f', folder, '--config', `${folder}.json`, '-o', 'json'], {
      bin,
    });
    return JSON.parse(stdout).clusters[0];
  }

  test.each([
    [DISK_FULL, 'DiskFull', /Enlarge the volume \(spec\.disk\).*logs shop-1 -c database/],
    [
      said('FATAL:  incorrect checksum in control file'),
      'DataDirectoryDamaged',
      /exec shop-1 -- acme reseed/,
    ],
    [said('acme: unknown profile "large"'), 'InvalidConfiguration', /logs shop-1 -c database --previous/],
  ])('with the log %s gets the general rules, its own, and its own advice', async (log, cause, advice) => {
    const report = await diagnose(log);
    expect(report).toMatchObject({
      operator: 'acme',
      health: 'Degraded',
      findings: [{ cause }, { cause: 'BackupFailed' }],
    });
    expect(JSON.stringify(report.findings[0].fix)).toMatch(advice);
    expect(JSON.stringify(report)).not.toMatch(/cnpg|zalan|spilo|patroni|spec\.storage/i);
  });

  test('is found by the label that its own key in the configuration names', async () => {
    const config = { operators: { acme: { nameLabel: 'db' } } };
    expect((await diagnose(DISK_FULL, { config, label: 'db' })).findings[0].cause).toBe('DiskFull');
  });

  test('is recognised without its kind', async () => {
    expect((await diagnose(DISK_FULL, { typed: false })).findings[0].cause).toBe('DiskFull');
  });
});

describeLab('its database on the lab', ({ lab, watchedNamespace }) => {
  test('is watched, gets conditions, and is told of until it recovers', async () => {
    for (const kind of ['Server', 'Export']) {
      await lab.api.create(openCrd(GROUP, kind));
      await eventually(() => lab.api.list(`${GROUP}/v1`, kind));
    }
    const { namespace, slack } = await watchedNamespace({ bin });
    const heard = (text) => eventually(() => expect(JSON.stringify(slack.messages)).toContain(text));
    const resource = await lab.api.create({ ...server(namespace), spec: { members: 1 } });
    const writer = await eventually(() => lab.api.create(pod(namespace, 'shop-0', 'writer')));
    await until('its node', async () => (await lab.api.get(writer)).spec.nodeName);

    lab.kubelet.setLog(writer, 'database', DISK_FULL);
    await lab.api.setStatus(writer, crashing());
    await heard(`${namespace}/shop is down: DiskFull`);
    await heard('Enlarge the volume (spec.disk)');
    await eventually(async () =>
      expect((await lab.api.get(resource)).status.conditions).toContainEqual(
        expect.objectContaining({ type: 'Available', status: 'False', reason: 'DiskFull' }),
      ),
    );

    await lab.api.setStatus(writer, make.running('database'));
    await heard('has recovered');
    await lab.api.setStatus(await lab.api.create(dataExport(namespace)), { failure: 'the bucket is gone' });
    await heard('export nightly failed');
  });
});
