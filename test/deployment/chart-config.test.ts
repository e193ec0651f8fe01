// What the chart renders, with Helm alone.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as schemas from '../../shared/platform/config/json-schema.ts';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { ROOT } from '../harness/support/cli.ts';
import { TOOLS_PATH } from '../harness/support/e2e.ts';
import { CHART, Release } from '../harness/support/helm.ts';
import { parse, stringify } from '../harness/support/yaml.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-chart-'));
afterAll(() => rmSync(dir, { recursive: true }));

const render = (values, ...flags) => new Release({ dir }, 'pgwhy').render(values, ...flags);
const inChart = (name) => JSON.parse(readFileSync(join(CHART, name), 'utf8'));
const example = (name) => readFileSync(`${ROOT}/examples/${name}`, 'utf8');

test("the chart's schemas are those that `npm run schemas` writes", () => {
  expect(inChart('config.schema.json')).toEqual(schemas.configJsonSchema());
  expect(inChart('values.schema.json').properties.config).toEqual(schemas.chartConfigSchema());
});

test("the config's schema uses only keywords that the chart's template applies", () => {
  const applied =
    `type const enum pattern minimum maximum minLength maxLength minItems maxItems minProperties required
    anyOf allOf if then else items properties additionalProperties propertyNames`.split(/\s+/);
  const annotations = ['$schema', 'title', 'description', 'default', 'format'];
  const keywordsOf = (schema) => [
    ...Object.keys(schema),
    ...[
      ...Object.values(schema.properties ?? {}),
      ...['anyOf', 'allOf', 'if', 'then', 'else', 'items', 'additionalProperties', 'propertyNames'].flatMap(
        (key) => schema[key] ?? [],
      ),
    ].flatMap(keywordsOf),
  ];
  const used = new Set(keywordsOf(schemas.configJsonSchema()));
  expect([...used].filter((keyword) => ![...applied, ...annotations].includes(keyword))).toEqual([]);
});

const CHAT = 'receivers: { chat: { type: slack, webhookUrl: "env:URL" } }';
const GOOD = [
  example('pgwhy.yaml'),
  example('aws.yaml'),
  'routes:\ngrace:\nreceivers:\nnamespaces:\nincidents: { storm: null }',
  'incidents: { settle: 0, remindEvery: "0", resolveAfter: 1h 30m, reopenWithin: 1.5h }',
  `${CHAT}\nroutes: [{ to: chat, match: { namespace: [a, "b*"], labels: { team: x } }, exclude: { name: c } }]`,
  `${CHAT}\nsilences: [{ receivers: [chat], match: null, until: "2030-01-01T00:00:00Z", reason: ${'é'.repeat(200)} }]`,
  'receivers: { am: { type: alertmanager, url: ["http://am:9093", "env:AM"], user: u, token: "file:/t" } }',
  'receivers: { j: { type: jira, edition: datacenter, url: "https://j", project: OPS, token: "env:T", fields: { a: [1] } } }',
];
const BAD = [
  ['recievers: {}', 'recievers'],
  ['incidents: { setle: 1s }', 'setle'],
  ['incidents: { settle: 10 }', 'settle'],
  ['incidents: { settle: "10" }', 'settle'],
  ['grace: { Unschedulible: 5m }', 'Unschedulible'],
  ['api: { requestsPerSecond: 0 }', 'requestsPerSecond'],
  ['api: { requestsPerSecond: 1.5 }', 'requestsPerSecond'],
  ['conditions: { stalled: "no" }', 'stalled'],
  ['namespaces: [Prod]', 'namespaces'],
  ['heartbeat: { url: "https://example.com/hunter2" }', 'url'],
  ['receivers: { chat: { type: slack, token: xoxb-hunter2, channel: C1 } }', 'token'],
  ['receivers: { chat: { type: slack, token: "env:T" } }', 'channel'],
  ['receivers: { chat: { type: slack, webhookUrl: "env:U", channel: C1 } }', 'channel'],
  ['receivers: { chat: { type: pigeon } }', 'type'],
  ['receivers: { hook: { type: webhook, url: "https://me:hunter2@example.com" } }', 'url'],
  ['receivers: { hook: { type: webhook, url: "env:U", secret: ["env:A", hunter2] } }', 'secret'],
  ['receivers: { am: { type: alertmanager, url: "env:U", user: me } }', 'token'],
  ['receivers: { j: { type: jira, url: "https://j", project: OPS, token: "env:T" } }', 'email'],
  [`${CHAT}\nroutes: [{ to: [chat, pager] }]`, 'no receiver "pager"'],
  [`${CHAT}\nroutes: [{ to: [] }]`, 'to'],
  [`${CHAT}\nroutes: [{ to: chat, match: { name: "!a" } }]`, 'name'],
  [`${CHAT}\nroutes: [{ to: chat, exclude: {} }]`, 'exclude'],
  ['silences: [{ until: 2h }]', 'until'],
  ['sites: { Prod: { access: agent } }', 'Prod'],
  ['sites: { prod: { access: eks } }', 'clusterName'],
];

(TOOLS_PATH ? describe : describe.skip)('helm template', () => {
  const asMap = (text) => render({ site: 'a', config: parse(text), rbac: { remediation: true } });
  function asFile(text) {
    writeFileSync(join(dir, 'pgwhy.yaml'), text);
    return render({ site: 'a', rbac: { remediation: true } }, '--set-file', `config=${dir}/pgwhy.yaml`);
  }

  test.each(GOOD.map((text, index) => [index, text]))(
    'renders good config %i as pgwhy reads it',
    async (_, text) => {
      for (const objects of [await asMap(text), await asFile(text)]) {
        const { data } = objects.find(({ kind }) => kind === 'ConfigMap');
        expect(parseConfig(data['config.json'], 'rendered')).toEqual({
          ...parseConfig(text, 'given'),
          site: 'a',
        });
      }
    },
  );

  test.each(BAD)('refuses %j as pgwhy does, and quotes no secret', async (text, named) => {
    expect(() => parseConfig(text, 'given')).toThrow();
    for (const attempt of [asMap, asFile]) {
      const refusal = await attempt(text).then(() => 'rendered', String);
      expect(refusal).toContain(named);
      expect(refusal).not.toContain('hunter2');
    }
  });

  test('a config.site that site overrides is not held against it', async () => {
    const config = { site: 'set by Helm' };
    for (const given of [config, stringify(config)])
      await expect(render({ site: 'a', config: given })).resolves.not.toEqual([]);
  });

  const forward = { mode: 'forward', config: { sites: { a: { access: 'eks', clusterName: 'a' } } } };
  const annotations = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::111122223333:role/pgwhy' };
  test.each([
    {},
    { cleanup: { enabled: false } },
    { serviceAccount: { annotations } },
    { serviceAccount: { name: 'pgwhy-cleanup' }, rbac: { create: false } },
    { config: { namespaces: ['pgwhy', 'db'] }, rbac: { remediation: true } },
    forward,
    { ...forward, serviceAccount: { annotations } },
  ])(
    'with %j, no object is rendered twice, and the account outlasts the release for cleanup',
    async (values) => {
      const objects = await render({ site: 'a', ...values });
      const names = objects.map(({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`);
      expect(names).toEqual([...new Set(names)]);

      const { metadata } = objects.find(({ kind }) => kind === 'ServiceAccount');
      expect(metadata.annotations ?? {}).toEqual({
        ...values.serviceAccount?.annotations,
        ...(!values.cleanup && { 'helm.sh/resource-policy': 'keep' }),
      });
      const accounts = objects.flatMap(({ spec }) => spec?.template?.spec.serviceAccountName ?? []);
      expect(new Set(accounts)).toEqual(new Set([metadata.name]));
    },
  );
});
