import { readFileSync } from 'node:fs';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { ROOT } from '../harness/support/cli.ts';

const parse = (text) => parseConfig(text, 'pgwhy.yaml');

test('an empty file, and sections left empty, give the defaults', () => {
  expect(parse('')).toMatchObject({
    conditions: { enabled: true },
    incidents: { resolveAfter: 60_000 },
  });
  expect(parse('conditions:\nreceivers:\nnamespaces:\ngrace:\n')).toEqual(parse(''));
});

test('the example holds the defaults that it says it holds', () => {
  const example = parse(readFileSync(`${ROOT}/examples/pgwhy.yaml`, 'utf8'));
  expect({ ...example, site: undefined, receivers: {}, grace: {} }).toEqual(parse(''));
  expect(example.grace).toEqual({ default: 120_000, Unschedulable: 300_000 });
});

test('JSON and compound durations are read', () => {
  expect(parse('{"incidents": {"settle": 0, "resolveAfter": "1h30m"}}').incidents).toMatchObject({
    settle: 0,
    resolveAfter: 5_400_000,
  });
});

test.each([
  ['recievers: {}', 'unknown key "recievers"; the nearest known one is "receivers"'],
  ['incidents: { setle: 1s }', 'unknown key "incidents.setle"; the nearest known one is "settle"'],
  ['grace: { Unschedulible: 5m }', 'the nearest known one is "Unschedulable"'],
  [
    'receivers: { chat: { type: slack, token: "env:T", chanel: C1 } }',
    'unknown key "receivers.chat.chanel"; the nearest known one is "channel"',
  ],
  [
    'receivers: { chat: { type: slack, token: "env:T" } }',
    'receivers.chat: expected either token and channel, or webhookUrl',
  ],
  ['receivers: { chat: { type: pigeon } }', 'receivers.chat.type: expected a receiver with type: slack'],
  ['incidents: { settle: 10 }', 'incidents.settle: expected a duration'],
  ['incidents: { settle: soon }', 'incidents.settle: expected a duration'],
  ['conditions: { prefix: pgwhy }', 'conditions.prefix: expected a DNS name and a slash'],
  ['conditions: { enabled: "no" }', 'conditions.enabled: expected boolean'],
  ['sites: { Prod: { access: agent } }', 'sites.Prod: expected up to 32 lower-case letters'],
  ['sites: { prod: { access: eks } }', 'sites.prod: access: eks needs clusterName'],
  ['sites: { prod: { access: eks, clustername: a } }', 'the nearest known one is "clusterName"'],
  ['watchdog: { silentAfter: 1m }', 'watchdog.silentAfter: expected at least twice heartbeat.interval'],
  ['site: a\nsite: b', 'line 2: Map keys must be unique'],
  ['site: a\n---\nsite: b', 'expected one YAML document'],
  ['- a list', 'the file: expected object'],
])('%j is refused', (text, message) => {
  expect(() => parse(text)).toThrow(message);
});

test('a secret written into the file is refused, and not repeated', () => {
  const load = () => parse('receivers: { chat: { type: slack, token: xoxb-hunter2, channel: C1 } }');
  expect(load).toThrow('receivers.chat.token: expected a reference such as env:NAME');
  expect(load).not.toThrow('hunter2');
});
