import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { YAML11_SCHEMA } from 'js-yaml';
import { openForWriting } from '../../shared/platform/store/sqlite-file.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { expectOneLine } from '../harness/support/e2e.ts';
import * as make from '../harness/support/objects.ts';
import { clusterReport, operatorReport, zip } from '../harness/support/report.ts';
import { freePorts } from '../harness/support/wait.ts';
import { ago, World } from '../harness/support/world.ts';
import { parse, stringify } from '../harness/support/yaml.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-cli-'));
afterAll(() => rmSync(dir, { recursive: true }));

function file(name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

const QUOTA = `${ROOT}/examples/dumps/quota/objects.yaml`;
const yaml = readFileSync(QUOTA, 'utf8');
const { items } = parse(yaml);
const report = async (args, options?) =>
  JSON.parse((await pgwhy(['diagnose', '-o', 'json', ...args], options)).stdout);
const fromObjects = (objects, ...args) =>
  pgwhy(['diagnose', '-f', '-', ...args], { input: JSON.stringify({ items: objects }) });

describe('diagnose from files', () => {
  test('prints the cause, the evidence and a command, as the README shows, with no colour in a pipe', async () => {
    const { code, stdout } = await pgwhy(['diagnose', '-f', 'examples/dumps/quota'], { cwd: ROOT });
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^quota-cpu\/pg {2}Blocked: QuotaExceeded\n[^]*Evidence[^]*Fix\n +1\. \[change\] .*\n +kubectl -n quota-cpu patch resourcequota team-quota /,
    );
    expect(readFileSync(`${ROOT}/README.md`, 'utf8')).toContain(stdout);
  });

  test('JSON has exactly the public fields, YAML the same, and the time is the newest in the input', async () => {
    const json = await report(['-f', QUOTA]);
    expect(json).toMatchObject({ apiVersion: 'pgwhy/v1', observedAt: '2026-12-25T03:05:12Z' });
    const [cluster] = json.clusters;
    expect(Object.keys(cluster)).toEqual([
      'operator',
      'namespace',
      'name',
      'health',
      'summary',
      'findings',
      'changes',
      'conditions',
    ]);
    expect(Object.keys(cluster.findings[0])).toEqual([
      'cause',
      'severity',
      'object',
      'summary',
      'since',
      'evidence',
      'fix',
      'ranking',
    ]);
    expect(
      parse((await pgwhy(['diagnose', '-f', QUOTA, '-oyaml'])).stdout, { schema: YAML11_SCHEMA }),
    ).toEqual(json);
  });

  test.each([
    ['CRLF with a BOM', () => `\uFEFF${yaml.replaceAll('\n', '\r\n')}`],
    ['UTF-16', () => Buffer.from(`\uFEFF${yaml}`, 'utf16le')],
    ['a paste from a ticket', () => `\`\`\`yaml\n${yaml.replaceAll(': ', ':\u00A0')}\`\`\`\n`],
    ['several documents', () => items.map((item) => stringify(item)).join('---\n')],
    ['appended JSON', () => items.map((item) => JSON.stringify(item, null, 2)).join('\n')],
    ['objects given twice', () => JSON.stringify([...items, ...items])],
    [
      'objects with no kind',
      () => JSON.stringify(items.map((item) => ({ ...item, kind: undefined, apiVersion: undefined }))),
    ],
    [
      'objects with no UID',
      () =>
        JSON.stringify(items.map((item) => ({ ...item, metadata: { ...item.metadata, uid: undefined } }))),
    ],
    [
      "another project's Cluster",
      () =>
        JSON.stringify([
          ...items,
          { ...items[0], apiVersion: 'cluster.x-k8s.io/v1beta1', metadata: { name: 'x' } },
        ]),
    ],
  ])('%s changes nothing', async (name, content) => {
    expect(await report(['-f', file(name, content())])).toEqual(await report(['-f', QUOTA]));
  });

  test("the previous run's part of a saved log explains a crash loop", async () => {
    const world = World.serving();
    world.pods[0].status = make.crashLooping({ at: ago(0) });
    file('report/manifests/all.json', JSON.stringify(world.objects));
    const parts = [
      '"====== Beginning of Previous Log ====="',
      make.LOST_CONTROL_FILE,
      '"====== End of Previous Log ====="',
      'starting',
    ];
    file('report/logs/pg-1-postgres.jsonl', parts.join('\n'));
    expect((await report(['-f', join(dir, 'report')])).clusters[0].findings[0].cause).toBe(
      'DataDirectoryDamaged',
    );
  });

  test('a dump without the pods is unknown, and the command that collects them is given', async () => {
    const { cluster } = World.serving();
    Object.assign(cluster.status, { readyInstances: 1, instances: 1, pvcCount: 1 });
    expect(await fromObjects([cluster])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Unknown'),
      stderr: expect.stringContaining('collect the rest with: kubectl -n db get pods,'),
    });
  });

  test('a manifest that was never applied is unknown, not stalled', async () => {
    expect(await fromObjects([make.cluster('db', 'pg')])).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('Unknown'),
    });
  });

  test('a dump in which nothing has moved says that --at may tell more', async () => {
    const { objects } = World.bootstrapping();
    expect(await fromObjects(objects)).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/ProvisioningStalled.*--at/),
    });
    expect((await fromObjects(objects, '--at', ago(0))).code).toBe(1);
  });

  test("the operator's report, beside the cluster's, explains a Job that was never created", async () => {
    const world = World.bootstrapping();
    world.remove(world.job);
    const error = 'admission webhook "policy.example.com" denied the request: no root';
    const record = {
      level: 'error',
      ts: ago(1),
      msg: 'Unable to create job',
      controller: 'cluster',
      controllerKind: 'Cluster',
      Cluster: { name: 'pg', namespace: 'db' },
      namespace: 'db',
      name: 'pg',
      error,
    };
    const zips = [clusterReport(world.objects), operatorReport(JSON.stringify(record))];
    const paths = zips.flatMap((files, index) => ['-f', file(`${index}.zip`, zip(files))]);
    expect((await report([...paths, '--at', ago(0)])).clusters[0].findings[0].cause).toBe('AdmissionDenied');
  });

  test('several databases, or -A, open with a table', async () => {
    const fleet = [...World.serving().objects, ...items];
    const { code, stdout } = await fromObjects(fleet);
    expect(code).toBe(1);
    expect(stdout).toMatch(
      /^2 databases: 1 Blocked, 1 Healthy\n\nNAMESPACE .*\nquota-cpu +pg +Blocked .*\ndb +pg +Healthy /,
    );
    expect((await fromObjects(items, '-A', '-o', 'markdown')).stdout).toContain(
      '| quota-cpu/pg | Blocked | QuotaExceeded |',
    );
  });

  test('text from a cluster stays text, on a terminal and in Markdown', async () => {
    const world = World.bootstrapping({ imageName: '@everyone *[x](https://example.com)' });
    world.attempt(make.waiting('initdb', 'InvalidImageName', 'invalid reference \x1b[2J```\n# forged'));
    expect((await fromObjects(world.objects)).stdout).toContain('      invalid reference ``` # forged\n');
    const { stdout } = await fromObjects(world.objects, '-o', 'markdown');
    expect(stdout).toContain('needs image `@everyone` `*[x](https://example.com`),');
    expect(stdout).toContain('````text\ninvalid reference ``` # forged\n````');
  });
});

describe('bad input gives one line and exit 2', () => {
  const kubeconfig = (cluster, user = {}) =>
    stringify({
      'current-context': 'c',
      clusters: [{ name: 'c', cluster }],
      users: [{ name: 'u', user }],
      contexts: [{ name: 'c', context: { cluster: 'c', user: 'u' } }],
    });
  let closed;
  beforeAll(async () => (closed = { server: `https://127.0.0.1:${(await freePorts(1))[0]}` }));

  const badName = JSON.stringify([{ ...items[0], metadata: { name: 'pg; rm -rf ~' } }]);
  test.each([
    [['diagnose', '-f', join(dir, 'absent.yaml')], /cannot read .*absent.yaml: no such file/],
    [['diagnose', '-f', file('empty.yaml', '')], /is empty/],
    [['diagnose', '-f', file('cut.json', JSON.stringify(items).slice(0, 500))], /cut.json is cut off/],
    [['diagnose', '-f', file('describe.txt', 'Name:         pg\nNamespace:    db\n')], /kubectl describe/],
    [['diagnose', '-f', file('prose.txt', 'hello')], /no CloudNativePG Cluster .*in .*prose.txt/],
    [['diagnose', '-f', file('name.json', badName)], /metadata.name: not a Kubernetes name/],
    [['diagnose', '-f', QUOTA, 'other'], /no database named other in the input/],
    [['diagnose', '-f', QUOTA, '--at', 'noon'], /not a time such as/],
    [['diagnose', '-f', QUOTA, '-o', 'wide'], /expected one of text, json/],
    [['diagnose', '--at', ago(0)], /--at works only with -f/],
    [['diagnoze'], /unknown command 'diagnoze'.*diagnose/],
    [['wait', 'pg', '--timeout', 'long'], /expected a duration/],
    [['run', '--listen', '8080'], /expected HOST:PORT/],
    [
      ['run', '--config', file('typo.yaml', 'sit: a')],
      /typo.yaml: unknown key "sit"; the nearest known one is "site"/,
    ],
    [['history', '--config', dir], /cannot read .*directory/],
    [['history', '--state-dir', dir], /no state in/],
    [
      ['history', '--state-dir', dirname(file('damaged/pgwhy.db', 'not a database'.repeat(99)))],
      /cannot use the state in/,
    ],
    [['run'], /no kubeconfig found/],
    [['forward'], /forward needs site in its configuration/],
    [
      ['forward', '--config', file('sites.yaml', '{ site: b, sites: { a: { access: agent } } }')],
      /site b is not among the configuration's sites \(a\)/,
    ],
    [['cleanup', '--kubeconfig', join(dir, 'absent')], /cannot read kubeconfig .*no such file/],
    [['wait', 'pg', '--kubeconfig', file('blank', '')], /is empty or not a kubeconfig/],
    [
      ['run', '--kubeconfig', file('broken', 'token: hunter2\n  : [')],
      /kubeconfig .* is not valid: (?!.*hunter2)/,
    ],
    [
      [
        'diagnose',
        '--kubeconfig',
        file('other', kubeconfig({ server: 'https://127.0.0.1:1' })),
        '--context',
        'x',
      ],
      /has no context "x"/,
    ],
  ])('%j', async (args, message) => expectOneLine(await pgwhy(args), message));

  test.each([['diagnose'], ['run', '--dry-run'], ['wait', 'pg'], ['cleanup']])(
    '%s, with a server that does not answer',
    async (...args) => {
      expectOneLine(
        await pgwhy([...args, '--kubeconfig', file('closed', kubeconfig(closed))]),
        /cannot reach the API server at .*ECONNREFUSED/,
      );
    },
  );

  test('a credential plugin that is not installed', async () => {
    const path = file('exec', kubeconfig(closed, { exec: { command: join(dir, 'no-such-plugin') } }));
    expectOneLine(
      await pgwhy(['diagnose', '--kubeconfig', path]),
      /cannot use the credentials .*no-such-plugin/,
    );
  });

  test('a secret that is not set', async () => {
    const config = file(
      'secret.yaml',
      'receivers: { chat: { type: slack, token: "env:UNSET", channel: C1 } }',
    );
    const args = ['run', '--config', config, '--kubeconfig', file('closed', kubeconfig(closed))];
    expectOneLine(await pgwhy(args), /receiver chat: the environment variable UNSET is not set/);
  });

  test('state from another site, or in a newer format', async () => {
    const stateDir = join(dir, 'foreign');
    openForWriting(stateDir, 'elsewhere').close();
    const args = ['cleanup', '--state-dir', stateDir, '--kubeconfig', file('closed', kubeconfig(closed))];
    expectOneLine(await pgwhy(args), /belongs to site "elsewhere", not "c"/);

    const state = openForWriting(stateDir, 'elsewhere');
    state.sqlite.exec('PRAGMA user_version = 99');
    state.close();
    expectOneLine(await pgwhy(args), /has format 99, which needs a newer pgwhy/);
  });
});
