// `npm run cost`: counts the requests that the built functions make on moto, and prices a month of them.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { siteEventPublisher } from '../../../forwarder/publisher.ts';
import { dynamoStore } from '../../../shared/platform/aws/dynamo.ts';
import { EventBridgeBus } from '../../../shared/platform/aws/eventbridge.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { diagnose } from '../../../shared/core/diagnose.ts';
import { sleep, until } from '../support/wait.ts';
import { World } from '../support/world.ts';
import { Stack } from './stack.ts';
import { DEPLOYMENT_TOOLS, findTools } from '../lab/binaries.js';

const HOURS = 730;
const SAMPLE = 20;
/** USD, on demand in us-east-1, with no free tier. */
const PER_MILLION = {
  events: 1,
  sqs: 0.4,
  invocations: 0.2,
  lambdaSeconds: 13.3334 / 4,
  writeUnits: 0.625,
  readUnits: 0.125,
  logKilobytes: 0.5,
};
const PER_MONTH = { alarm: 0.1, metric: 0.3, dashboard: 3, secret: 0.4 };
/** What moto cannot show: the billed time of an invocation, its log lines, and how often Lambda polls an empty queue. */
const ASSUMED = { secondsPerInvocation: 0.1, logKilobytesPerInvocation: 0.5, idlePollsPerMinute: 15 };

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-cost-'));
const stack = new Stack();
const units = (bytes, size) => Math.max(1, Math.ceil(bytes / size));
const bytesOf = (item = {}) =>
  Object.entries(item).reduce((sum, [name, { S, N }]) => sum + name.length + (S ?? N).length, 0);
let usage = {};
const add = (kind, amount) => (usage[kind] = (usage[kind] ?? 0) + amount);

async function meter({ operation, input }, proceed) {
  if (operation === 'PutEvents') add('events', input.Entries.length);
  if (operation === 'PutItem')
    add('writeUnits', units(bytesOf(input.Item), 1024) * (input.Item.listedIn ? 2 : 1));
  if (operation !== 'GetItem' && operation !== 'Query') return undefined;
  const answer = await proceed();
  const { Item, Items = [Item] } = JSON.parse(answer.body);
  add(
    'readUnits',
    units(
      Items.reduce((sum, item) => sum + bytesOf(item), 0),
      4096,
    ) * (input.ConsistentRead ? 1 : 0.5),
  );
  return answer;
}

/** What it takes to handle whatever `act` sends. Each message is priced as a batch of its own, which is the dearest. */
async function measure(act) {
  const handled = () =>
    Object.values(stack.lambdas).flatMap(({ invocations }) => invocations.flatMap(({ Records }) => Records))
      .length;
  const before = handled();
  usage = {};
  await act();
  await until('the queues to empty', async () => {
    await sleep(1000);
    return (await Promise.all(Object.keys(stack.lambdas).map((name) => stack.depth(`pgwhy-${name}`)))).every(
      (depth) => depth === 0,
    );
  });
  const messages = handled() - before;
  const { secondsPerInvocation: seconds, logKilobytesPerInvocation: logs } = ASSUMED;
  return {
    ...usage,
    sqs: 3 * messages,
    invocations: messages,
    lambdaSeconds: messages * seconds,
    logKilobytes: messages * logs,
  };
}

const price = (used) =>
  Object.entries(used).reduce((sum, [kind, amount]) => sum + (amount * PER_MILLION[kind]) / 1e6, 0);

function quietSnapshot(index) {
  const snapshot = World.serving({ instances: 3 }).snapshot();
  snapshot.resource.status.conditions = diagnose(snapshot, configSchema.parse({})).diagnosis.conditions;
  return JSON.parse(JSON.stringify(snapshot).replaceAll('"uid-1"', `"${String(index).padStart(36, '0')}"`));
}

try {
  await stack.create(await findTools(DEPLOYMENT_TOOLS), dir, {
    sites: { site: { access: 'agent' } },
    receivers: { chat: { type: 'slack', webhookUrl: 'aws-secret:unused' } },
  });
  await stack.startFunctions();
  stack.aws.intercept = meter;
  Object.assign(process.env, stack.env('pgwhy-site-site'));
  const bus = new EventBridgeBus('pgwhy');
  const publisher = siteEventPublisher({
    site: 'site',
    epoch: 1,
    namespaces: [],
    now: Date.now,
    send: (event) => bus.publish([event]),
  });
  const snapshots = Array.from({ length: SAMPLE }, (_, index) => quietSnapshot(index));
  const sendAll = () => Promise.all(snapshots.map((snapshot) => publisher.observed({ snapshot })));
  const { sites } = dynamoStore({ table: 'pgwhy' });
  const minute = () =>
    Promise.all([sites.get('site', 'site'), publisher.heartbeat({ synced: true }), stack.tick()]);

  // The first round creates the state, which a quiet month does not.
  await measure(() => Promise.all([sendAll(), minute()]));
  await measure(minute);
  const perMinute = await measure(minute);
  const perHour = await measure(sendAll);
  const inventory = await measure(() =>
    publisher.inventory(snapshots.map(({ resource }) => resource.metadata.uid)),
  );
  console.table({
    'heartbeat and site check': perMinute,
    [`${SAMPLE} snapshots`]: perHour,
    [`inventory of ${SAMPLE}`]: inventory,
  });

  const queues = stack.resources('SQS::Queue').length / 2;
  // An alarm is billed for each metric that it reads.
  const alarmed = stack
    .resources('CloudWatch::Alarm')
    .flatMap(({ props }) => props.Metrics?.filter(({ MetricStat }) => MetricStat) ?? props);
  const standing =
    alarmed.length * PER_MONTH.alarm + PER_MONTH.metric + PER_MONTH.dashboard + PER_MONTH.secret;
  const perSite = HOURS * 60 * (price(perMinute) + price({ sqs: queues * ASSUMED.idlePollsPerMinute }));
  console.table(
    [10, 1000, 5000].map((databases) => {
      // Each part of an inventory reads the state of every database.
      const reading =
        Math.ceil(databases / 1000) * price({ readUnits: (inventory.readUnits * databases) / SAMPLE });
      const growing = HOURS * ((price(perHour) * databases) / SAMPLE + reading + price(inventory));
      const columns = { standing, perSite, growing, total: standing + perSite + growing };
      return {
        databases,
        ...Object.fromEntries(Object.entries(columns).map(([name, dollars]) => [name, dollars.toFixed(2)])),
      };
    }),
  );
} finally {
  await stack.stop();
  rmSync(dir, { recursive: true });
}
