import { Registry } from 'prom-client';
import { SentMetrics } from '../../runtime/database-metrics.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { World } from '../harness/support/world.ts';

test('a forwarder exports what it last sent, until the database goes or it stops leading', async () => {
  const registry = new Registry();
  const metrics = new SentMetrics(registry, 'eu');
  const passedOn = [];
  const note = async (what) => void passedOn.push(what);
  const publisher = metrics.watching({ observed: note, removed: note, inventory: note });
  const series = async () => (await registry.metrics()).match(/^pgwhy.*/gm) ?? [];
  const world = World.bootstrapping();
  const observation = { snapshot: world.snapshot(), diagnosis: await world.look() };

  await publisher.observed(observation);
  const labels = 'site="eu",operator="cnpg",namespace="db",name="pg"';
  expect(await series()).toEqual([
    `pgwhy_database_health{${labels},health="Blocked"} 1`,
    `pgwhy_database_finding{${labels},cause="ProvisioningStalled",severity="warning"} 1`,
  ]);
  await publisher.removed(refOf(observation.snapshot), 'deleted');
  expect(await series()).toEqual([]);
  await publisher.observed(observation);
  metrics.clear();
  expect(await series()).toEqual([]);
  expect(passedOn).toHaveLength(3);
});
