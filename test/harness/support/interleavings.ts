// Runs the remediate function through seeded interleavings, and prints the broken invariants and a count of each
// action.
import { remediateHandler } from '../../../functions/remediate/handler.ts';
import { dueRebuilds } from '../../../shared/platform/bus/rebuilds.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { createEvent } from '../../../shared/core/model/events.ts';
import { isActive } from '../../../shared/core/model/rebuild.ts';
import { diagnose } from '../../../shared/core/diagnose.ts';
import { inspect } from '../../../shared/platform/kube/inspect.ts';
import { concernsRemediation } from '../../../shared/core/rebuild/consent.ts';
import { iso } from './objects.ts';
import { seeded } from './random.ts';
import { Simulation } from './simulation.ts';

const SETTINGS = Object.fromEntries(
  ['auto', 'request'].map((mode) => [mode, configSchema.parse({ remediation: { mode } })]),
);
const counts = {};
const count = (what) => (counts[what] = (counts[what] ?? 0) + 1);

async function interleave(seed) {
  const random = seeded(seed);
  const world = new Simulation(random);
  const settings = SETTINGS[seed % 3 ? 'auto' : 'request'];
  const database = { operator: 'cnpg', namespace: 'db', name: 'pg', uid: world.cluster.metadata.uid };
  const broken = [];
  const told = new Map();
  let stored;
  const rebuilds = () => stored?.value.rebuilds ?? [];
  const invariant = (holds, what) => holds || broken.push(`seed ${seed}: ${what}`);

  const watchers = {
    onSend(name, cluster) {
      invariant(!world.isPrimary(name, cluster), 'annotated a pod that it read as primary');
    },
    onAnnotate({ metadata: { name, annotations }, status }) {
      const { metadata, truth } = world.claims.get(name);
      const intent = rebuilds().find(({ id }) => annotations['pgwhy.io/rebuild'].startsWith(id));
      invariant(truth.isDamaged && !status.containerStatuses[0].ready, 'annotated a healthy instance');
      invariant(!truth.isReplacement, 'annotated a replacement');
      invariant(intent?.claims[0] === metadata.uid, 'annotated a pod whose claim no stored intent names');
      if (intent?.asks > 1) count('asked again');
    },
  };

  function reconcile(risk) {
    let isDead = false;
    async function nextFault() {
      if (random() < risk) world.move();
      isDead ||= random() < risk / 8;
      if (isDead) return 'fails';
      return random() < risk / 4 ? ['fails', 'loses-reply', 'is-late'][Math.floor(random() * 3)] : undefined;
    }
    const risky =
      (act) =>
      async (...args) => {
        const fault = await nextFault();
        const result = fault === 'fails' || act(...args);
        if (fault) throw new Error('no answer');
        return result;
      };
    const put = (_, __, value, version) => {
      if (version !== (stored?.version ?? 0)) return false;
      stored = { value, version: version + 1 };
      return true;
    };
    const remediator = {
      store: {
        rebuilds: { get: risky(() => stored), put: risky(put) },
        databases: { get: risky(() => undefined) },
      },
      bus: {
        publish: risky((events) =>
          events.forEach(({ detail }) => detail.action && told.set(detail.id, detail.action)),
        ),
      },
      kube: world.client(nextFault, watchers),
      settings,
      logger: console,
    };
    // With no lease, as when one has run out under a process that is still at work.
    const handler = remediateHandler(remediator, (_, __, work) => work());
    return handler(
      createEvent('rebuild.due', { site: 'lab', id: 'due', time: iso(world.now) }, { database }),
    ).catch((error) => invariant(risk > 0, `failed for no reason: ${error.stack}`));
  }

  /** What the sweep, or a snapshot of this moment, would set off. */
  async function isDue() {
    if ((await dueRebuilds({ rebuilds: { get: async () => stored } }, 'lab', iso())).length > 0) return true;
    const { snapshot } = await inspect(
      world.client(() => undefined, watchers),
      database,
      settings,
    );
    return concernsRemediation(snapshot, diagnose(snapshot, settings).suggestsRebuild, settings.remediation);
  }

  if (settings.remediation.mode === 'request') world.request('pg-2');
  // A reconcile may come at any time, as it would from a snapshot that is stale, repeated or out of order.
  for (let round = 0; round < 5; round++) {
    const risk = random() * 0.15;
    await Promise.all(random() < 0.1 ? [reconcile(risk), reconcile(risk)] : [reconcile(risk)]);
    invariant(rebuilds().filter(isActive).length <= 1, 'two rebuilds at once');
    while (random() < 0.6) world.move();
  }

  // pgwhy runs again, and the operator never acts.
  for (const land of world.inFlight.splice(0)) land();
  if (await isDue()) await reconcile(0);
  invariant(
    !world.annotated().some(({ metadata }) => world.isPrimary(metadata.name)),
    'left an annotation on a primary',
  );
  for (let round = 0; round < 3 && world.annotated().length > 0; round++) {
    world.now += 3 * 60_000;
    if (await isDue()) await reconcile(0);
  }
  invariant(world.annotated().length === 0, 'left an annotation behind');
  for (const action of told.values()) count(action);
  return broken;
}

const [from, to] = process.argv.slice(2).map(Number);
const broken = [];
for (let seed = from; seed < to; seed++) broken.push(...(await interleave(seed)));
console.log(JSON.stringify({ broken, counts }));
