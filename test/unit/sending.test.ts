import { readFileSync } from 'node:fs';
import { Sender } from '../../forwarder/sender.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { diagnose } from '../../shared/core/diagnose.ts';
import { proxyFor } from '../../shared/platform/net/proxy.ts';
import { fit, SNAPSHOT_BYTES } from '../../shared/core/snapshot/fit.ts';
import { eventSchemas } from '../../shared/core/snapshot/json-schema.ts';
import { ROOT } from '../harness/support/cli.ts';
import { eventually } from '../harness/support/wait.ts';
import { ago, World } from '../harness/support/world.ts';
import * as make from '../harness/support/objects.ts';

const verdictOn = (snapshot) => diagnose(snapshot, configSchema.parse({})).diagnosis;
const size = (snapshot) => Buffer.byteLength(JSON.stringify(snapshot));

describe('fitting a snapshot to the bus', () => {
  function crashedAmong(instances) {
    const world = World.serving({ instances });
    world.pods[0].status = make.crashLooping({ at: ago(0) });
    return world;
  }

  test('takes from an ordinary one only the settings, which a watcher alone needs', () => {
    const snapshot = crashedAmong(3).snapshot();
    expect(fit(snapshot)).toEqual({ ...snapshot, resource: { ...snapshot.resource, settings: undefined } });
  });

  test('cuts what the diagnosis does not need first, and says what it cut', () => {
    const world = crashedAmong(40);
    for (const pod of world.pods) world.event(pod, 'Unhealthy', 'é'.repeat(1000));
    const fitted = fit(world.snapshot());
    expect(size(fitted)).toBeLessThanOrEqual(SNAPSHOT_BYTES);
    expect(fitted.trimmed).toContain('older Events');
    expect(verdictOn(fitted)).toEqual(verdictOn(world.snapshot()));
  });

  test('a part that must go whole is unread, not absent', () => {
    const fitted = fit(World.serving({ instances: 400 }).snapshot());
    expect(size(fitted)).toBeLessThanOrEqual(SNAPSHOT_BYTES);
    expect(verdictOn(fitted)).toMatchObject({
      health: 'Unknown',
      summary: expect.stringContaining('too large to send'),
    });
  });
});

describe('the sender', () => {
  function senderTo(put) {
    const [batches, outcomes] = [[], []];
    const logger = { warn() {}, error() {} };
    const sender = new Sender({
      put: (batch) => (batches.push(batch), put(batch, sender)),
      logger,
      onOutcome: (outcome) => outcomes.push(outcome),
    });
    return { sender, batches, outcomes, drained: () => eventually(() => expect(sender.backlog).toBe(0)) };
  }

  test('sends ten to a request', async () => {
    const { sender, batches, drained } = senderTo(async () => []);
    for (let index = 0; index < 23; index++) sender.add(index, `database ${index}`);
    await drained();
    expect(batches.map(({ length }) => length)).toEqual([10, 10, 3]);
  });

  test('puts the heartbeat ahead of a backlog', async () => {
    const { sender, batches, drained } = senderTo(async () => []);
    for (let index = 0; index < 30; index++) sender.add(index, `database ${index}`);
    sender.add('alive', 'heartbeat');
    await drained();
    expect([batches[0][0], batches.flat().length]).toEqual(['alive', 31]);
  });

  test('repeats only what failed and may pass, and in its newest version', async () => {
    const { sender, batches, outcomes, drained } = senderTo(async (batch) => {
      if (batch.length < 4) return [];
      sender.add('a2', 'a');
      return ['a1', 'b1', 'c1'].map((event) => ({ event, reason: '', isFinal: event === 'c1' }));
    });
    for (const subject of 'abcd') sender.add(`${subject}1`, subject);
    await drained();
    expect(batches).toEqual([
      ['a1', 'b1', 'c1', 'd1'],
      ['a2', 'b1'],
    ]);
    expect(outcomes.slice(0, 4)).toEqual(['retried', 'retried', 'dead', 'done']);
  });
});

const { env } = process;
afterEach(() => void (process.env = env));

test.each([
  ['', 'https://slack.com/api', true],
  ['*', 'https://slack.com', false],
  ['amazonaws.com', 'https://events.eu-west-1.amazonaws.com', false],
  ['.svc, other', 'https://kubernetes.default.svc', false],
  ['slack.com', 'https://notslack.com', true],
  ['slack.com:8443', 'https://slack.com', true],
  ['10.96.0.0/12', 'https://10.100.0.1', false],
  ['10.96.0.0/12', 'https://10.112.0.1', true],
  ['fd00::1', 'https://[fd00::1]:6443', false],
  ['fd00::/8', 'https://[fd00::1]', false],
])('with NO_PROXY=%s, %s goes through the proxy: %s', (exempt, url, isProxied) => {
  process.env = { ...env, HTTPS_PROXY: 'proxy.test:3128', NO_PROXY: exempt, no_proxy: '' };
  expect(proxyFor(url)).toBe(isProxied ? 'http://proxy.test:3128' : undefined);
});

test.each(eventSchemas())('the published schema of %s is up to date (npm run schemas)', (type, schema) => {
  expect(JSON.parse(readFileSync(`${ROOT}/docs/schemas/${type}.json`, 'utf8'))).toEqual(schema);
});
