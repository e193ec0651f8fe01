// Saved input as people have it. The reader is called directly where a process would add nothing but time.
import {
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { savedLog, savedOperatorLog } from '../../cli/dump/logs.ts';
import { readSaved } from '../../cli/dump/read.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { launch, pgwhy, PGWHY, ROOT } from '../harness/support/cli.ts';
import { expectOneLine } from '../harness/support/e2e.ts';
import { dialect } from '../harness/support/logs.ts';
import {
  asList,
  asYaml,
  clusterReport,
  operatorReport,
  withPrevious,
  zip,
} from '../harness/support/report.ts';
import { ago, World } from '../harness/support/world.ts';
import * as make from '../harness/support/objects.ts';
import { parse } from '../harness/support/yaml.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-saved-'));
afterAll(() => rmSync(dir, { recursive: true }));

function folder(files) {
  const root = mkdtempSync(join(dir, 'in-'));
  for (const [name, content] of Object.entries(files).filter(([path]) => !path.endsWith('/'))) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}
const file = (content, name = 'dump') => join(folder({ [name]: content }), name);
const utf16 = (text) => Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
const objectsAt = async (...paths) => (await readSaved(paths)).objects.map(({ object }) => object);

const QUOTA = `${ROOT}/examples/dumps/quota/objects.yaml`;
const { items } = parse(readFileSync(QUOTA, 'utf8'));
const yaml = asYaml(asList(items));
const json = JSON.stringify(asList(items), null, 4);
const TABLE = 'NAME   READY   STATUS    RESTARTS   AGE\npg-1   0/1     Pending   0          5m\n';
const DESCRIBED = 'Name:         pg\nNamespace:    db\nLabels:       <none>\n';

const crashed = World.serving();
crashed.pods[0].status = make.crashLooping({ at: ago(0) });
const LOG = make.LOST_CONTROL_FILE;

describe('the same objects are read from', () => {
  const typed = (item) => ({ kind: `${item.kind}List`, items: [{ ...item, kind: undefined }] });
  test.each([
    ['YAML appended with >>', items.map((item) => asYaml(asList([item]))).join('')],
    ['YAML appended in PowerShell', Buffer.concat(items.map((item) => utf16(asYaml(item))))],
    ['JSON with nothing between its outputs', items.map((item) => JSON.stringify(item)).join('')],
    ['JSON with --- between its outputs', items.map((item) => JSON.stringify(item)).join('\n---\n')],
    ['JSON under a comment', `// saved on Monday\n${json}`],
    ['big-endian UTF-16', utf16(json).swap16()],
    ['typed lists', JSON.stringify(items.map(typed))],
    ['a terminal', `me@bastion:~$ kubectl get all -o yaml\nWarning: deprecated\n${yaml}`],
    ['output with a refusal in it', `${json}\nError from server (Forbidden): secrets is forbidden\n`],
    ['a ticket', `It says:\n\`\`\`\n${TABLE}\`\`\`\nand:\n\`\`\`yaml\n${yaml}\`\`\`\nWhy?`],
    ['gzip', gzipSync(yaml)],
    ['a zip in a zip', zip({ 'inner.zip': zip({ 'dump.yaml': yaml }) })],
  ])('%s', async (_, content) => expect(await objectsAt(file(content))).toEqual(items));

  test('YAML with aliases and merges', async () => {
    const text = '- metadata: &shared { name: a, namespace: db }\n- metadata: { <<: *shared, name: b }\n';
    expect((await objectsAt(file(text)))[1].metadata).toEqual({ name: 'b', namespace: 'db' });
  });

  test('a folder with other things in it', async () => {
    const root = folder({
      'deep/dump.txt': yaml,
      'get.txt': TABLE,
      'describe.yaml': DESCRIBED,
      'empty.yaml': '',
      'tsconfig.json': '{ // comment\n "a": [',
      'template.yaml': 'apiVersion: v1\n{{- if .Values.x }}\nkind: [\n',
      'photo.png': Buffer.from([0x89, 0x50, 0, 0, 0, 0]),
      'other.zip': zip({ 'a.bin': 'abc' }).subarray(0, 40),
      '.git/old.yaml': yaml,
    });
    symlinkSync(root, join(root, 'loop'));
    symlinkSync(join(root, 'gone'), join(root, 'dangling.yaml'));
    expect(await objectsAt(root)).toEqual(items);
  });

  test('a pipe that is named as a file', async () => {
    const script = '"$0" diagnose -f <(cat "$1")';
    const { stdout } = await launch(['-c', script, PGWHY, QUOTA], { bin: 'bash' }).ended;
    expect(stdout).toContain('Blocked: QuotaExceeded');
  });
});

describe('a report of the cnpg plugin', () => {
  const causeIn = async (args, options?) =>
    JSON.parse((await pgwhy(['diagnose', '-o', 'json', ...args], options)).stdout).clusters.map(
      ({ findings }) => findings[0].cause,
    );
  const logs = { 'logs/pg-1-postgres.jsonl': withPrevious(LOG, 'starting') };
  const stamped = LOG.replace(/^/gm, '2026-11-02T09:59:00.123456789Z ');
  const onWindows = (files) =>
    Object.fromEntries(Object.entries(files).map(([name, text]) => [name.replace(/\/(?!$)/g, '\\'), text]));

  test.each([
    ['with logs', clusterReport(crashed.objects, { logs }), 'DataDirectoryDamaged'],
    ['without logs', clusterReport(crashed.objects), 'CrashLoop'],
    [
      'as JSON, with timestamps, from Windows',
      onWindows(
        clusterReport(crashed.objects, {
          format: 'json',
          logs: { 'logs/pg-1-postgres.jsonl': withPrevious(stamped, '') },
        }),
      ),
      'DataDirectoryDamaged',
    ],
    [
      'from version 1.23',
      clusterReport(crashed.objects, {
        folder: 'report_cluster_pg_2026-11-02T10:00:00Z',
        logs: { 'logs/pg-1.jsonl': withPrevious(LOG, '').replace('Beginning', 'Begin') },
      }),
      'DataDirectoryDamaged',
    ],
  ])('%s', async (_, files, cause) => expect(await causeIn(['-f', file(zip(files))])).toEqual([cause]));

  test("on standard input, with the operator's report beside it", async () => {
    const operator = file(zip(operatorReport('{"level":"info","msg":"Starting"}')));
    const input = zip(clusterReport(crashed.objects, { logs }));
    expect(await causeIn(['-f', '-', '-f', operator], { input })).toEqual(['DataDirectoryDamaged']);
  });

  test("the operator's Deployment, which has no kind, is not taken for a Job", async () => {
    const objects = await objectsAt(file(zip(operatorReport(''))));
    expect(objects.map(({ kind }) => kind)).toEqual(['Deployment', 'Pod', undefined]);
  });
});

describe('logs', () => {
  const manifest = { 'all.json': JSON.stringify(crashed.objects) };
  const request = { pod: 'pg-1', container: 'postgres', previous: true, dialect };
  const logsIn = async (files) => (await readSaved([folder(files)])).logs;
  const read = async (files, more?) =>
    savedLog(await logsIn({ ...manifest, ...files }), { ...request, ...more });
  const records = LOG.split('\n').map((line) => JSON.parse(line));
  const FOUND = { lines: expect.arrayContaining([expect.stringContaining('global/pg_control')]) };

  test.each([
    ['pg-1.log', LOG],
    ['pg-1.txt', utf16(LOG)],
    ['pg-1-postgres.log', `Defaulted container "postgres" out of: postgres\n${LOG}`],
    ['pg-1_postgres.txt', LOG.replace(/^/gm, '[pod/pg-1/postgres] ')],
    ['pg-1-previous.log', LOG],
    ['pg-1.json', records.map((record) => JSON.stringify(record, null, 2)).join('\n')],
    ['pg-1.jsonl', JSON.stringify(records, null, 2)],
    ['pg-1-logs.json', LOG],
    ['pg-1.log.gz', gzipSync(LOG)],
  ])('saved by hand as %s', async (name, content) =>
    expect(await read({ [name]: content })).toMatchObject(FOUND),
  );

  test("another pod's log, or another container's, is not taken for it", async () => {
    const absent = { lines: [], unread: 'it is not in the input' };
    expect(await read({ 'pg-10.log': LOG, 'pg-1-sidecar.log': LOG })).toMatchObject(absent);
    expect(await read({ 'pg-1.log': LOG }, { container: 'sidecar' })).toMatchObject(absent);
  });

  test('an empty one is unread', async () => {
    expect((await read({ 'pg-1.log': '' })).unread).toBe('its file is empty');
  });

  test("the plugin's own complaint is not quoted as the container's", async () => {
    const text = withPrevious('"Error fetching previous logs: error: container not found"', LOG);
    expect(await read({ 'pg-1.jsonl': text })).toMatchObject(FOUND);
  });

  test('pods of one name in two namespaces get their own logs, or none', async () => {
    const elsewhere = crashed.objects.map((object) => ({
      ...object,
      metadata: { ...object.metadata, namespace: 'shop' },
    }));
    const reports = await logsIn({
      'a.zip': zip(clusterReport(crashed.objects, { logs: { 'logs/pg-1-postgres.jsonl': LOG } })),
      'b.zip': zip(clusterReport(elsewhere)),
    });
    expect(await savedLog(reports, request, 'db')).toMatchObject(FOUND);
    expect((await savedLog(reports, request, 'shop')).unread).toBe('it is not in the input');

    const both = { 'all.json': JSON.stringify([...crashed.objects, ...elsewhere]) };
    expect((await savedLog(await logsIn({ ...both, 'pg-1.log': LOG }), request, 'db')).unread).toMatch(
      /several namespaces/,
    );
    expect(await savedLog(await logsIn({ ...both, 'shop/pg-1.log': LOG }), request, 'shop')).toMatchObject(
      FOUND,
    );
  });

  test("the operator's is found in its report or by its name, and is cut to whole lines", async () => {
    const line = '{"level":"error","msg":"Unable to create job"}';
    const report = await logsIn({ 'r.zip': zip(operatorReport(`2026-11-02T09:59:00Z ${line}`)) });
    expect((await savedOperatorLog(report)).trim()).toBe(line);

    const long = await savedOperatorLog(await logsIn({ 'operator.log': utf16(`${line}\n`.repeat(50_000)) }));
    expect(long.length).toBeLessThanOrEqual(2 << 20);
    expect([...new Set(long.trimEnd().split('\n'))]).toEqual([line]);
  });

  test("a database's log is not the operator's, whatever the database is called", async () => {
    const pod = make.instancePod(make.cluster('db', 'operator'), 'operator-1');
    const logs = await logsIn({ 'pod.json': JSON.stringify(pod), 'operator-1.log': LOG, 'pg-1.log': LOG });
    expect(await savedOperatorLog(logs)).toBeUndefined();
  });
});

describe('is refused, by its cause', () => {
  async function expectRefusal(path, message) {
    const error = await readSaved([path]).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(message);
  }
  const report = zip(clusterReport(crashed.objects));
  /** Changes a field of every entry in the zip's directory. */
  function patched(archive, offset, value) {
    const copy = Buffer.from(archive);
    for (let at = 0; (at = copy.indexOf('PK\x01\x02', at + 1)) > 0;) copy.writeUInt32LE(value, at + offset);
    return copy;
  }
  const [FLAGS, CHECKSUM, SIZE] = [8, 16, 24];
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);

  test.each([
    ['describe', utf16(DESCRIBED), /output of kubectl describe.*kubectl get -o yaml/],
    ['a table', `$ kubectl get pods\n${TABLE}`, /table printed by kubectl/],
    ['cnpg status', 'Cluster Summary\nName   db/pg\n', /output of kubectl cnpg status/],
    ["kubectl's error", 'Error from server (NotFound): no "pg"\n', /error from kubectl.*NotFound/],
    ['broken YAML', 'a: 1\nb: 2\nc: d: e\nf: 3\n', /not valid YAML or JSON \(line 3:/],
    ['broken JSON', '{\n"a": 1\n"b": 2,\n"c": 3\n}', /not valid YAML or JSON \(line 3:/],
    [
      'a pod that ends early',
      asYaml(crashed.pods[0])
        .replace(/^status:[^]*/m, '')
        .replace(/^metadata:/m, '$&\n  resourceVersion: "1"'),
      /cut off/,
    ],
    ['a zip that ends early', report.subarray(0, report.length - 30), /cut off/],
    ['a gzip that ends early', gzipSync(yaml).subarray(0, 200), /cut off/],
    ['a zip with a wrong checksum', patched(report, CHECKSUM, 1), /cluster.yaml is damaged: its checksum/],
    ['a zip with a password', patched(report, FLAGS, 0x80001), /has a password/],
    [
      'a zip with a path that leads out',
      zip({ 'a/../../dump.yaml': yaml }),
      /damaged: invalid relative path/,
    ],
    ['a zip bomb', patched(report, SIZE, 2 ** 31), /unpacks to more than 1024 MiB/],
    ['a zip bomb that hides its size', patched(zip({ 'a.yaml': yaml }), SIZE, 10), /damaged: too many bytes/],
    ['zips within zips', zip({ 'b.zip': zip({ 'c.zip': report }) }), /nested more than 2 deep/],
    ['a tarball', gzipSync(`${'\0'.repeat(257)}ustar`), /unpack it and pass the folder/],
    ['a binary', Buffer.alloc(100), /is not text/],
    ['deep JSON', '['.repeat(1e6), /nested more than 100 levels/],
    ['deep YAML', `a: ${'['.repeat(1e5)}`, /nested more than 100 levels/],
    ['an alias of itself', 'a: &a [*a]', /nested more than 100 levels/],
    ['aliases of aliases', ['a0: &a0 lol', ...laughs].join('\n'), /aliases that expand/],
    ['countless values', `a: [${'0,'.repeat(4e6)}]`, /more than 4,000,000 values/],
    ['countless values on few lines', `${'- '.repeat(90)}a\n`.repeat(5e4), /more than 4,000,000 values/],
    ['countless objects', '{}'.repeat(6e5), /more than 500,000 objects/],
  ])('%s', (_, content, message) => expectRefusal(file(content), message));

  test.each([
    ['YAML', yaml.replace(/kind: List[^]*/, '')],
    ['JSON', json],
  ])('%s that is cut off anywhere', async (_, text) => {
    for (let length = 40; length < text.length; length += 131)
      await expectRefusal(file(text.slice(0, length)), /cut off/);
  });

  test('a cut-off dump in a folder, and a folder with nothing but a table', async () => {
    await expectRefusal(folder({ 'a.yaml': yaml, 'b.json': json.slice(0, 900) }), /b.json is cut off/);
    await expectRefusal(folder({ 'report.zip': report.subarray(0, 900), 'a.yaml': yaml }), /zip is cut off/);
    await expectRefusal(folder({ 'pods.txt': TABLE }), /pods.txt is a table/);
  });

  test('a file that is too large, in one line and with exit 2', async () => {
    const path = file(yaml);
    truncateSync(path, 257 << 20);
    expectOneLine(await pgwhy(['diagnose', '-f', path]), /larger than 256 MiB/);
  });
});

test('pods of the same name in two namespaces each get the log in the folder of their namespace', async () => {
  const files = {};
  for (const [namespace, log] of [
    ['one', make.LOST_CONTROL_FILE],
    ['two', 'PANIC:  could not write to file "x": No space left on device'],
  ]) {
    const world = World.serving();
    world.pods[0].status = make.crashLooping({ at: ago(0) });
    files[`${namespace}/objects.json`] = JSON.stringify({ kind: 'List', items: world.objects })
      .replaceAll('"db"', `"${namespace}"`)
      .replaceAll('"uid-', `"${namespace}-`);
    files[`${namespace}/logs/pg-1-postgres.jsonl`] = log;
  }
  const { clusters } = JSON.parse((await pgwhy(['diagnose', '-f', folder(files), '-o', 'json'])).stdout);
  expect(clusters.map(({ findings }) => findings[0].cause)).toEqual(['DataDirectoryDamaged', 'DiskFull']);
});
