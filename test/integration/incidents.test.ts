import { classifyHandler } from '../../functions/classify/handler.ts';
import { sweep } from '../../shared/platform/bus/sweep.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { MalformedError } from '../../shared/core/model/errors.ts';
import { createEvent } from '../../shared/core/model/events.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { Hosted, named, snapshotOf } from '../harness/support/hosted.ts';
import * as make from '../harness/support/objects.ts';
import { ago, NOW, World } from '../harness/support/world.ts';

let hosted;
beforeEach(() => (hosted = new Hosted().start()));
afterEach(() => hosted.stop());

const news = async () =>
  (await hosted.records('incident.'))
    .map(({ action, time }) => `${action.split('.')[1]}@${(Date.parse(time) - NOW) / 1000}`)
    .join(' ');
const observed = (snapshot, sequence, epoch = 1) =>
  createEvent(
    'database.observed',
    { site: 'lab', id: `${epoch}-${sequence}`, time: snapshot.observedAt },
    { order: { epoch, sequence }, snapshot },
  );
const database = refOf(snapshotOf('fine', 0));

test('an inventory closes all that it lacks before a replacement can open its incident', async () => {
  const seeAs = (name, seconds) =>
    hosted.publisher.observed({ snapshot: snapshotOf('crashing', seconds, named('db', name)) });
  for (let index = 0; index < 60; index++) for (const seconds of [0, 10]) await seeAs(`old${index}`, seconds);
  const closing = hosted.publisher.inventory([]);
  await new Promise(setImmediate);
  const open = [];
  for await (const { incidents } of hosted.host.store.databases.all('lab'))
    open.push(!incidents.incident.ending);
  await closing;
  expect(open).toEqual(Array(60).fill(false));
});

test.each([
  [
    'a blip shorter than settle is never heard of',
    'crashing@0 crashing@9 fine@10 crashing@11 crashing@20',
    '',
  ],
  ['a lasting problem opens once', 'crashing@0 crashing@10 crashing@500', 'opened@10'],
  ['a new cause changes the same incident', 'crashing@0 crashing@10 oom@20', 'opened@10 changed@20'],
  [
    'recovery must last',
    'crashing@0 crashing@10 fine@20 crashing@70 fine@80 fine@139 fine@140',
    'opened@10 closed@140',
  ],
  [
    'a fresh grace period is not a recovery',
    'crashing@0 crashing@10 starting@20 starting@100 starting@900',
    'opened@10',
  ],
  ['what cannot be read opens nothing', 'crashing@0 unread@5 unread@100', ''],
  [
    'what cannot be read resolves nothing',
    'crashing@0 crashing@10 fine@20 unread@30 unread@900 fine@901',
    'opened@10',
  ],
  [
    'a later failure is a new incident',
    'crashing@0 crashing@10 fine@20 fine@80 crashing@990 crashing@1000',
    'opened@10 closed@80 opened@1000',
  ],
])('%s', async (_, timeline, expected) => {
  await hosted.see(timeline);
  expect(await news()).toBe(expected);
});

test('a failed Job that is replaced is not mended until the database is whole', async () => {
  const failed = World.bootstrapping().failJob('');
  const again = World.bootstrapping();
  again.attempt(make.running('initdb', ago(0)), 0);
  for (const [world, seconds] of [
    [failed, 0],
    [failed, 10],
    [again, 20],
    [again, 900],
  ]) {
    await hosted.publisher.observed({ snapshot: world.snapshot({ at: NOW + seconds * 1000 }) });
  }
  await hosted.see('fine@1000 fine@1060');
  expect(await news()).toBe('opened@10 closed@1060');
});

test('a snapshot that says how long it has been so opens the incident, though the one before it was lost', async () => {
  const snapshot = snapshotOf('crashing', 10);
  await hosted.publisher.observed({ snapshot: { ...snapshot, witnessed: { steadySince: ago(0) } } });
  await hosted.host.bus.idle();
  expect(await news()).toBe('opened@10');
});

test('an inventory of many databases comes in parts, each of which speaks only for its own range', async () => {
  await hosted.see('fine@0');
  const others = Array.from({ length: 2500 }, (_, index) => `${'auz'[index % 3]}-${index}`);
  const removed = async () => (await hosted.host.store.databases.get('lab', database.uid)).value.removed;
  await hosted.publisher.inventory([...others, database.uid]);
  expect(await removed()).toBeUndefined();
  await hosted.publisher.inventory(others);
  expect(await removed()).toBe('deleted');
});

test('a late snapshot does not revive a deleted database', async () => {
  await hosted.see('crashing@0 crashing@10');
  await hosted.publisher.removed(database, 'deleted');
  await hosted.host.classify(observed(snapshotOf('crashing', 11), 1));
  expect((await hosted.host.store.databases.get('lab', database.uid)).value).toMatchObject({
    removed: 'deleted',
    incidents: { incident: { ending: { as: 'deleted' } } },
  });
});

test('an inventory does not close a database that was seen after it was taken', async () => {
  await hosted.host.classify(observed(snapshotOf('fine', 0), 5));
  const inventory = (sequence) =>
    createEvent(
      'site.inventory',
      { site: 'lab', id: 'i', time: '2026-11-02T10:00:00Z' },
      { order: { epoch: 1, sequence }, namespaces: [], uids: [] },
    );
  const removed = async () => (await hosted.host.store.databases.get('lab', database.uid)).value.removed;
  await hosted.host.classify(inventory(4));
  expect(await removed()).toBeUndefined();
  await hosted.host.classify(inventory(6));
  expect(await removed()).toBe('deleted');
});

test('news that a crash kept from being published is published by the sweep, once', async () => {
  const bus = { publish: () => Promise.reject(new Error('killed')) };
  const doomed = classifyHandler(
    { store: hosted.host.store, bus },
    configSchema.parse({ incidents: { settle: 0 } }),
  );
  await expect(doomed(observed(snapshotOf('crashing', 0), 1))).rejects.toThrow('killed');
  expect(await news()).toBe('');

  for (let round = 0; round < 2; round++) await sweep(hosted.host, 'lab', { repeat: false, time: ago(0) });
  await hosted.host.bus.idle();
  expect(await news()).toBe('opened@0');
});

test('a handler refuses what does not fit the contract, and names the field', async () => {
  const event = observed({ ...snapshotOf('fine', 0), pods: 'none' }, 1);
  await expect(hosted.host.classify(event)).rejects.toThrow(MalformedError);
  await expect(hosted.host.classify(event)).rejects.toThrow('detail.snapshot.pods');
});

test('a malformed event becomes a dead letter with an audit record, and holds nothing up', async () => {
  await hosted.host.bus.publish([{ source: 'pgwhy.site.lab', 'detail-type': 'incident.opened', detail: {} }]);
  await hosted.see('crashing@0 crashing@10');
  expect(await news()).toBe('opened@10');
  expect(await hosted.records('event.abandon')).toMatchObject([
    { outcome: 'failed', reason: expect.stringContaining('malformed') },
  ]);
});
