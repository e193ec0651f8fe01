import { watchdogHandler } from '../../functions/watchdog/handler.ts';
import { createEvent } from '../../shared/core/model/events.ts';
import { openInMemory } from '../../shared/platform/store/sqlite-file.ts';
import { sqliteStore } from '../../shared/platform/store/sqlite.ts';
import { ago, NOW } from '../harness/support/world.ts';

const STEPS = {
  beat: (order) => ['site.heartbeat', { order, synced: true }],
  blind: (order) => ['site.heartbeat', { order, synced: false, problem: 'no answer' }],
  retire: (order) => ['site.retired', { order }],
  check: () => ['site.patrol', {}],
};

/** Steps are `step@minutes`. Returns the news as `change/cause@minutes`. */
async function play(timeline) {
  const news = [];
  let minutes;
  const publish = async (events) => {
    for (const { 'detail-type': type, detail } of events.filter(
      (event) => event['detail-type'] !== 'incident.ongoing',
    )) {
      news.push(
        `${type.split('.')[1]}/${detail.incident.ending?.as ?? detail.incident.finding.cause}@${minutes}`,
      );
    }
  };
  const handler = watchdogHandler({
    store: sqliteStore(openInMemory().sqlite),
    bus: { publish },
    sites: ['lab'],
    receivers: [],
    timing: { silentAfter: 300_000, confirmAfter: 60_000 },
    now: () => NOW + minutes * 60_000,
    onCount() {},
  });
  for (const [sequence, [step, at]] of timeline
    .split(' ')
    .map((text) => text.split('@'))
    .entries()) {
    minutes = Number(at);
    const [type, detail] = STEPS[step]({ epoch: 1, sequence });
    await handler(createEvent(type, { site: 'lab', id: String(sequence), time: ago(0) }, detail));
  }
  return news.join(' ');
}

test.each([
  ['a site that was never heard from raises nothing', 'check@0 check@60 check@61', ''],
  [
    'silence opens one incident, and a heartbeat ends it',
    'beat@0 check@4 check@5 check@6 check@90 beat@91',
    'opened/SiteSilent@6 closed/recovered@91',
  ],
  [
    'a backlog of site checks after our own stall raises nothing',
    'beat@0 check@20 check@20 beat@20 check@21 check@22',
    '',
  ],
  [
    'blindness and then silence are one incident',
    'beat@0 blind@3 blind@5 blind@6 check@12',
    'opened/APIServerUnreachable@6 changed/SiteSilent@12',
  ],
  [
    'a retired site is closed as unwatched and stays quiet',
    'beat@0 check@5 check@6 retire@7 check@60 check@61',
    'opened/SiteSilent@6 closed/unwatched@7',
  ],
])('%s', async (_, timeline, expected) => expect(await play(timeline)).toBe(expected));
