import fc from 'fast-check';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

const unready = (age, more = {}) =>
  make.running('postgres', ago(age), { ready: false, started: true, ...more });

test('the order of objects and the objects of other databases change nothing', async () => {
  const world = World.serving({ instances: 3 });
  world.pods[0].status = make.crashLooping({ at: ago(0) });
  world.pods[2].status = unready(9);
  for (const age of [1, 2, 3]) world.event(world.pods[2], 'Unhealthy', `probe ${age} failed`, age);
  const expected = await world.look();

  const neighbour = world.add(make.cluster('db', 'pg-1'), {});
  world.event(world.add(make.instancePod(neighbour, 'pg-1-1'), make.crashLooping()), 'BackOff', 'not ours');
  const all = world.objects;
  await fc.assert(
    fc.asyncProperty(fc.shuffledSubarray(all, { minLength: all.length }), async (objects) => {
      expect(await Object.assign(world, { objects }).look()).toEqual(expected);
    }),
    { seed: 1 },
  );
});
