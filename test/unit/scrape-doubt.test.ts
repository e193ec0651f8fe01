// A primary that stops answering as one has its log read, since its pod may stay ready.
import { ScrapeLoop, ScrapeSchedule } from '../../forwarder/scrapes.ts';
import { databaseOf, operatorNamed } from '../../shared/core/operators/operators.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { replyOf } from '../harness/support/instances.ts';
import { sized } from '../harness/support/scraped.ts';
import { until } from '../harness/support/wait.ts';

const [SOUND, DEMOTED, SILENT] = [{}, { isReplica: true }, new Error('connect ECONNREFUSED')];

/** The numbers of the scrapes that raised a doubt. */
async function doubtsOver(...states) {
  const snapshot = sized().snapshot();
  const { thresholds } = configSchema.parse({}).postgresMetrics;
  const doubts = [];
  let scrape = -1;
  async function fetch(_, kind) {
    if (kind === 'metrics') scrape++;
    return replyOf(states[scrape] ?? states.at(-1), kind);
  }
  const scraper = { fetch, thresholds, settings: { interval: 1 } };
  const loop = new ScrapeLoop(
    new ScrapeSchedule(scraper, {}, Date.now, { warn() {} }),
    operatorNamed(snapshot.operator).scraping,
    (news) => news === 'doubt' && doubts.push(scrape),
  );
  loop.aim(databaseOf(snapshot));
  await until('the scrapes', () => scrape > states.length);
  loop.stop();
  return doubts;
}

test.each([
  ['goes on answering raises no doubt', [SOUND, SOUND], []],
  ['never answered raises none', [SILENT, SILENT], []],
  ['falls silent raises one each time', [SOUND, SILENT, SILENT, SOUND, SILENT], [1, 4]],
  ['answers as a standby raises one', [SOUND, DEMOTED, DEMOTED], [1]],
])('a primary that %s', async (_, states, expected) => {
  expect(await doubtsOver(...states)).toEqual(expected);
});
