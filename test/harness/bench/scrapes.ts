// What it costs to scrape 5,000 primaries every minute.
import { mebibytes } from '../support/usage.ts';
import { sleep, until } from '../support/wait.ts';
import { addressOf } from './fleet.ts';
import { shareOfCore } from './footprint.ts';

async function counted(service) {
  const metrics = await (await service.get('/metrics')).text();
  const value = (series) => Number(metrics.split(`\n${series} `)[1]?.split('\n')[0] ?? 0);
  return {
    done: value('pgwhy_scrapes_total{outcome="done"}'),
    failed: value('pgwhy_scrapes_total{outcome="failed"}'),
    healthy: value('pgwhy_databases{health="Healthy"}'),
    snapshots: value('pgwhy_events_total{function="classify",outcome="done"}'),
  };
}

/** Fetches the same replies at the same pace and discards them. It is measured once it has warmed up, as pgwhy is. */
async function bareLoop(rig, options) {
  const loop = await rig.baseline('fetch', JSON.stringify(options));
  await sleep(20_000);
  const [share] = await shareOfCore(30, loop.pid);
  await loop.stop();
  return share;
}

/** One interval of pgwhy, and then the loop. Together their TLS handshakes would be too many for the one server. */
async function measure(
  rig,
  report,
  { title, source, isTls = false, most = undefined, mostMemory = undefined },
) {
  const { size } = rig.fleet;
  const addresses = Array.from({ length: size }, (_, index) => addressOf(index));
  const { cert, key } = rig.lab.tls();
  const server = await rig.baseline(
    'instances',
    JSON.stringify({ addresses, tls: isTls && { cert: `${cert}`, key: `${key}` } }),
  );
  const run = await rig.pgwhy(size, source);
  await until(
    'half of the first scrapes',
    async () => (await counted(run.service)).done >= size / 2,
    120_000,
    5000,
  );

  const before = await counted(run.service);
  const [own] = await shareOfCore(60, run.pid);
  const after = await counted(run.service);
  const peak = mebibytes(run.pid, 'VmHWM');
  await run.stop();
  const bare = await bareLoop(rig, { addresses, isTls, proxy: source === 'proxy' && rig.access });
  await server.stop();

  const [done, failed, snapshots] = ['done', 'failed', 'snapshots'].map((name) => after[name] - before[name]);
  if (snapshots > 0 || after.healthy !== size)
    throw new Error(`${title}: ${JSON.stringify({ snapshots, healthy: after.healthy })}`);
  // The CPU of an interval that was not scraped in full says nothing.
  if (Math.abs(done / size - 1) > 0.05 || failed > 0)
    report.under(`Scraping 5,000 ${title}, scrapes not done`, '', Math.max(failed, Math.abs(size - done)), 0);
  else report.ratio(`Scraping 5,000 ${title}, share of a core`, '%', own, bare, most);
  report.under(`Scraping 5,000 ${title}, peak memory`, 'MiB', peak, mostMemory);
}

export async function scrapes(rig, report) {
  await measure(rig, report, { title: 'over plain HTTP', source: 'direct', most: 3, mostMemory: 300 });
  await measure(rig, report, { title: 'through the proxy', source: 'proxy' });
  await rig.fleet.changeSpecs({ monitoring: { tls: { enabled: true } } });
  await measure(rig, report, { title: 'over TLS', source: 'direct', isTls: true });
}
