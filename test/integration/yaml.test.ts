import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { YAML11_SCHEMA } from 'js-yaml';
import { asYaml } from '../../cli/output/yaml.ts';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { readKubeconfig } from '../../shared/platform/kube/kubeconfig-file.ts';
import { parse } from '../harness/support/yaml.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-yaml-'));
afterAll(() => rmSync(dir, { recursive: true }));

const config = (text) => parseConfig(text, 'pgwhy.yaml', { warn() {} });
function kubeconfig(text) {
  writeFileSync(join(dir, 'config'), text);
  return readKubeconfig(join(dir, 'config'));
}
const slack = (channel) => ({ type: 'slack', token: 'env:T', channel });

describe('the configuration', () => {
  test.each([
    ['only comments', '# nothing yet\n', {}],
    ['document markers', '---\nsite: a\n...\n', { site: 'a' }],
    ['on and no', 'namespaces: [on, no]', { namespaces: ['on', 'no'] }],
    [
      'a YAML 1.1 directive',
      '%YAML 1.1\n---\nconditions: { enabled: no }',
      { conditions: { enabled: false } },
    ],
    [
      'a time',
      'receivers: { a: { type: slack, token: env:T, channel: 2026-11-02T10:00:00Z } }',
      { receivers: { a: slack('2026-11-02T10:00:00Z') } },
    ],
    [
      'merge keys',
      'receivers:\n  a: &a { type: slack, token: env:T, channel: C1 }\n  b: { channel: C2, <<: *a }',
      { receivers: { a: slack('C1'), b: slack('C2') } },
    ],
    [
      'closing brackets that line up with their keys',
      'namespaces: [\n  a,\n]\nreceivers:\n  a: {\n    type: slack, token: env:T, channel: C1\n  }\n',
      { namespaces: ['a'], receivers: { a: slack('C1') } },
    ],
    [
      "another tool's tags",
      'site: !unsafe a\nnamespaces: !list [b]\ngrace: !map { default: 1m }',
      { site: 'a', namespaces: ['b'], grace: { default: '1m' } },
    ],
  ])('is read with %s', (_, text, meant) => expect(config(text)).toEqual(config(JSON.stringify(meant))));

  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);
  test.each([
    ['two documents', '# c\n---\nsite: a\n---\nsite: b', 'line 4: expected one YAML document'],
    ['an item that is not indented', 'namespaces: [\na\n]', 'line 2: deficient indentation'],
    ['aliases of aliases', ['a0: &a0 lol', ...laughs].join('\n'), 'aliases expand too far'],
    ['an alias of itself', 'a: &a [*a]', 'aliases expand too far'],
  ])('is refused with %s', (_, text, message) => expect(() => config(text)).toThrow(message));
});

test.each([
  '*hunter2',
  '!!hunter2 x',
  '!hunter2!x y',
  '!hunter2^ x',
  '"hunter2\\q"',
  'hunter2: x',
  '@hunter2',
])('an error at %s gives the line, and does not quote it', (value) => {
  for (const read of [config, kubeconfig])
    expect(() => read(`site: a\ntoken: ${value}\n`)).toThrow(/^(?![^]*hunter2).*line 2/);
});

test('-o yaml means the same to YAML 1.1 and 1.2, and has neither aliases nor folded lines', () => {
  const shared = { long: 'word '.repeat(50).trim() };
  const words = ['True', 'no', 'y', '~', '', '010', '0o7', '1e3', '1:30', '2026-11-02T10:00:00Z', '<<'];
  const value = { words, first: shared, second: shared, unset: undefined, last: 'a\n b \n\n' };
  const printed = `${asYaml(value)}\n`;
  expect(parse(printed)).toEqual(value);
  expect(parse(printed, { schema: YAML11_SCHEMA })).toEqual(value);
  expect(printed).toContain('- "True"');
  expect(printed.split(shared.long)).toHaveLength(3);
});
