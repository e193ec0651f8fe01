// The built command on manifests and dumps.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { checkDatabases } from '../../cli/check/run.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { spec } from '../harness/services/specs.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { expectOneLine } from '../harness/support/e2e.ts';
import { parse, parseAll } from '../harness/support/yaml.ts';

const [SOUND, RISKY] = ['production', 'risky'].map((name) => join(ROOT, `examples/check/${name}.yaml`));
const [sound, risky] = [SOUND, RISKY].map((path) => readFileSync(path, 'utf8'));
/** More documents than the parser is given at once. */
const long = 'apiVersion: v1\nkind: Service\nmetadata: { name: web }\n---\n'.repeat(1000);
const check = (input, ...args) => pgwhy(['check', '-f', '-', ...args], { input });
// One of the schema's patterns has a stray bracket, which only a lenient regular expression takes.
const ajv = addFormats(new Ajv({ strict: false, unicodeRegExp: false }));
const fitsSarif = ajv.compile(spec('sarif/sarif-schema-2.1.0.json'));
const config = configSchema.parse({});

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-check-'));
afterAll(() => rmSync(dir, { recursive: true }));
function save(name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
  return join(dir, name);
}

async function sarifOf(args, input?) {
  const sarif = JSON.parse((await pgwhy(['check', '-o', 'sarif', ...args], { input })).stdout);
  expect(fitsSarif(sarif) || fitsSarif.errors).toBe(true);
  return sarif.runs[0].results;
}
const placeOf = ({ locations: [{ physicalLocation }] }) => [
  physicalLocation.artifactLocation.uri,
  physicalLocation.region.startLine,
];

test('a sound production manifest passes with nothing', async () => {
  const { code, stdout, stderr } = await check(sound, '--fail-on', 'low', '-o', 'json');
  expect([code, stderr]).toEqual([0, '']);
  expect(JSON.parse(stdout)).toMatchObject({
    apiVersion: 'pgwhy/v1',
    clusters: [
      { operator: 'cnpg', namespace: 'shop', name: 'orders', risks: [], assumed: [], unchecked: [] },
    ],
  });
});

test('the exit code follows --fail-on, and an accepted risk is shown and fails nothing', async () => {
  const medium = sound.replace('10GB', "'-1'");
  const accepted = risky.replace('64mb', '64MB').replace("'0 2", "'0 0 2");
  const runs = [
    await check(risky),
    await check(medium),
    await check(medium, '--fail-on', 'medium'),
    await check(accepted, '--fail-on', 'low'),
  ];
  expect(runs.map(({ code }) => code)).toEqual([1, 0, 1, 0]);
  expect(runs[3].stdout).toMatch(/accepted SingleInstance.*reports can wait/s);
});

test("a kustomization's patch is left out, and a copy that shares its original's archive is not", async () => {
  const [original] = sound.split('\n---');
  const [{ metadata }] = parseAll(sound);
  const files = {
    'base/db.yaml': sound,
    'prod/kustomization.yaml':
      'apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: [{ path: big.yaml }]',
    'prod/big.yaml': JSON.stringify({
      apiVersion: 'postgresql.cnpg.io/v1',
      kind: 'Cluster',
      metadata,
      spec: { instances: 5, storage: { size: '1Ti' } },
    }),
  };
  async function idsWith(more) {
    for (const [name, text] of Object.entries({ ...files, ...more })) {
      mkdirSync(dirname(join(dir, 'tree', name)), { recursive: true });
      writeFileSync(join(dir, 'tree', name), text);
    }
    const { stdout, stderr } = await pgwhy(['check', '-f', join(dir, 'tree'), '-o', 'json']);
    expect(stderr).toContain('big.yaml holds only a part');
    return JSON.parse(stdout).clusters.map(({ risks }) =>
      risks.map(({ id, level }) => `${id} ${level}`).join(),
    );
  }
  expect(await idsWith({})).toEqual(['']);
  expect(await idsWith({ 'staging/db.yaml': original })).toEqual(Array(2).fill('ArchiveCollision medium'));
});

test('YAML holds what JSON does', async () => {
  expect(parse((await check(risky, '-o', 'yaml')).stdout)).toEqual(
    JSON.parse((await check(risky, '-o', 'json')).stdout),
  );
});

describe('SARIF', () => {
  test.each([
    ['plain.yaml', risky],
    ['as saved on Windows.yaml', `\uFEFF${risky.replaceAll('\n', '\r\n')}`],
    ['pasted.md', `Please review:\n\n\`\`\`yaml\n${risky}\`\`\`\n`],
    ['long.yaml', long + risky],
    ['list.json', JSON.stringify({ kind: 'List', items: parseAll(risky) }, null, 2)],
  ])('points at the line of each field in %s', async (name, content) => {
    const results = await sarifOf(['-f', save(name, content)]);
    expect(results.map((result) => content.split('\n')[placeOf(result)[1] - 1])).toEqual(
      ['64mb', '0 2 * * *', 'instances'].map((text) => expect.stringContaining(text)),
    );
    expect(results.map(({ level, suppressions }) => [level, suppressions?.[0].justification])).toEqual([
      ['error', undefined],
      ['error', undefined],
      ['warning', 'reports can wait for a restart'],
    ]);
  });

  test('names a file from the working directory, and a template of Helm by its source', async () => {
    expect(placeOf((await sarifOf(['-f', RISKY]))[0])).toEqual([relative('.', RISKY), 15]);
    const rendered = risky.replace(/^#.*/, '---\n# Source: shop/templates/db.yaml');
    expect(placeOf((await sarifOf(['-f', '-'], rendered))[0])).toEqual(['shop/templates/db.yaml', 1]);
  });

  test('is valid with no database', async () => {
    expect(await sarifOf(['-f', '-'], 'apiVersion: v1\nkind: Service\nmetadata: { name: web }\n')).toEqual(
      [],
    );
  });
});

test('Markdown has a row for each risk, mentions nobody, and fits a comment', async () => {
  const { stdout } = await check(risky.replace('reports can wait', '@everyone | can wait'), '-o', 'markdown');
  expect(stdout).toMatch(/\| shop\/reports \| InvalidConfiguration \| high \| .*:15` \|/);
  expect(stdout).toContain('`@everyone`');
  const fleet = Array.from({ length: 400 }, (_, index) => risky.replaceAll('shop', `team-${index}`)).join(
    '---\n',
  );
  const long = (await check(fleet, '-o', 'markdown')).stdout;
  expect(long).toMatch(/400 databases: 800 high, 400 accepted.*no room for the rest/s);
  expect(long.length).toBeLessThan(65_536);
});

test.each([
  ['directives', long.replaceAll('---', '...\n%YAML 1.2\n---')],
  ['a line separator in a string', long.replaceAll('web', '"a\u2028--- b"')],
])('a long file with %s is cut only between documents', async (_, before) => {
  const { code, stdout } = await check(before + risky);
  expect([code, stdout]).toEqual([1, expect.stringContaining('ScheduleMisread')]);
});

test('a value is judged anew for each version of PostgreSQL', async () => {
  const versions = [16, 17, 16].map((major, index) =>
    sound
      .replace('17.5', `${major}.5`)
      .replace('work_mem: 16MB', 'transaction_timeout: 1min')
      .replaceAll('shop', `team-${index}`),
  );
  const { clusters } = JSON.parse((await check(versions.join('---\n'), '-o', 'json')).stdout);
  expect(clusters.map(({ namespace, risks }) => [namespace, risks.length])).toEqual([
    ['team-0', 1],
    ['team-2', 1],
    ['team-1', 0],
  ]);
});

describe('bad input', () => {
  test('a mistake far down a long file is given with its line', async () => {
    expectOneLine(await check(`${long}a: 1\na: 2\n`), /line 4002: duplicated/);
  });

  test('merge keys have one limit in a file of many documents', async () => {
    const keys = Array.from({ length: 99 }, (_, index) => `k${index}: 0`).join(', ');
    const document = `a: &a { ${keys} }\nb:\n${'- <<: *a\n'.repeat(2)}---\n`;
    expectOneLine(await check(document.repeat(100) + sound), /aliases that expand/);
  });

  test('parameters that are no map are named', async () => {
    const input = sound.replace(/^ {4}parameters:/m, '$& 3\n    other:');
    expectOneLine(await check(input), /spec\.postgresql\.parameters: expected a map/);
  });

  test.each([
    ['a bare action', sound.replace('instances: 3', 'instances: {{ .Values.instances }}')],
    ['a condition', `{{- if .Values.enabled }}\n${sound}{{- end }}\n`],
    ['a quoted name', sound.replace('name: orders', 'name: "{{ .Release.Name }}"')],
    ['a quoted parameter', sound.replace('16MB', '"{{ .Values.workMem }}"')],
    ["envsubst's name", sound.replace('name: orders', 'name: ${APP}')],
  ])('a template with %s is to be rendered first', async (_, input) => {
    expectOneLine(await check(input), /render it first/);
  });

  test("a chart's folder does not pass for one with no database", async () => {
    save('chart/templates/service.yaml', 'apiVersion: v1\nkind: Service\nmetadata: { name: web }\n');
    save('chart/templates/db.yaml', `{{- if .Values.enabled }}\n${sound}{{- end }}\n`);
    expectOneLine(await pgwhy(['check', '-f', join(dir, 'chart')]), /db\.yaml is a template/);
  });

  test('a template that an annotation holds is no obstacle', async () => {
    const input = sound.replace('  name: orders\n', '$&  annotations: { summary: "{{ .Labels.pod }}" }\n');
    expect((await check(input)).code).toBe(0);
  });

  test.each([
    [
      'a wrong type',
      [sound.replace('instances: 3', 'instances: three')],
      /Cluster orders is malformed: spec\.instances/,
    ],
    ['broken YAML', [sound.replace('  storage:', '\tstorage:')], /not valid YAML or JSON \(line 14/],
    ['nothing, as from a render that failed', [''], /standard input is empty/],
    ['a name that is not there', [sound, 'other'], /no database named other in the input/],
    ['an unknown level', [sound, '--fail-on', 'severe'], /high, medium, low/],
    ['an unknown node', [sound, '--drain', 'node-9'], /there is no node node-9/],
  ])('%s', async (_, args, message) => {
    expectOneLine(await check(...args), message);
  });

  test('input with no database says so and exits 0', async () => {
    const other = 'apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: { name: east }\n';
    const folder = dirname(save('prose/README.md', 'Nothing here.\n'));
    for (const result of [await check(other), await pgwhy(['check', '-f', folder])])
      expect(result).toEqual({ code: 0, stdout: '', stderr: 'pgwhy: no database in the input\n' });
  });
});

test('every recorded and reported dump is checked, and only the bad parameters are called invalid', async () => {
  const invalid = [];
  for (const group of ['recorded', 'cases-reported', 'cases-blind']) {
    const folder = join(ROOT, 'test/fixtures', group);
    for (const { name } of readdirSync(folder, { withFileTypes: true }).filter((each) =>
      each.isDirectory(),
    )) {
      const { report } = await checkDatabases({ filename: [join(folder, name)] }, config);
      expect(report.clusters.length).toBeGreaterThan(0);
      if (report.clusters.some(({ risks }) => risks.some(({ id }) => id === 'InvalidConfiguration')))
        invalid.push(name);
    }
  }
  expect(invalid).toEqual(['bad-parameter']);
});

test('diagnose mentions the high risks that nobody has accepted, and ends as it would without them', async () => {
  const diagnose = (text, ...flags) => pgwhy(['diagnose', '-f', save('mentioned.yaml', text), ...flags]);
  const accepting = risky.replace('SingleInstance:', 'ScheduleMisread:');
  const { code, stdout } = await diagnose(accepting);
  expect(stdout).toMatch(
    /\n\nHigh risks: InvalidConfiguration\. See: pgwhy check shop\/\S+ -f \S+mentioned\.yaml\n$/,
  );
  expect(await diagnose(accepting.replace('64mb', '64MB'))).toMatchObject({
    code,
    stdout: expect.not.stringContaining('risk'),
  });
  expect((await diagnose(accepting, '-o', 'json')).stdout).not.toContain('High risks');
});
