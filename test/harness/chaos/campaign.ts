import { seeded } from '../support/random.ts';
import { mebibytes } from '../support/usage.ts';
import { eventually, sleep } from '../support/wait.ts';
import { Clicker } from './clicker.ts';
import { CATCH_UP } from './episode.ts';
import { faultsFor } from './faults.ts';
import { Herd } from './herd.ts';
import { judge } from './verdict.ts';

/** Inflicts `faults` faults, every kind in turn in a seeded order, or for a soak as many as fit into `minutes`. */
export async function campaign(
  arena,
  { seed, faults = Infinity, minutes, only, databases = 8, log = () => undefined },
) {
  const herd = new Herd(arena, seeded(`${seed} herd`));
  const clicker = new Clicker(arena, seeded(`${seed} clicks`));
  const [order, luck] = [seeded(seed), seeded(`${seed} luck`)];
  for (let count = 0; count < databases; count++) await herd.add();

  const deadline = Date.now() + (minutes ?? Infinity) * 60_000;
  const [deck, memory] = [[], []];
  let inflicted = 0;
  for (; inflicted < faults && Date.now() < deadline; inflicted++) {
    if (deck.length === 0) deck.push(...faultsFor(arena, minutes !== undefined, only));
    const [[name, inflict]] = deck.splice(Math.floor(order() * deck.length), 1);
    const [period, calm] = [1000 + order() * 3000, order() * (minutes ? 30_000 : 4000)];
    log(`${inflicted + 1}: ${name}`);
    const known = arena.episodes.length;
    const fault = inflict(arena, period, luck).then(() => sleep(calm));
    const episode = arena.episodes[known];
    // An episode waits for pgwhy, which on a slow machine would never catch up with changes that did not end.
    await Promise.all([herd.churnDuring(fault, episode && 5), clicker.during(fault)]);
    for (const problem of episode?.problems ?? []) log(`  ${problem}`);
    if (inflicted % 10 === 9) await herd.replaceOne();
    if (minutes) memory.push(mebibytes(arena.service.process.child.pid, 'VmRSS'));
    arena.proxy.requests.length = 0;
  }

  await sleep(Math.max(0, ...arena.episodes.map(({ dueAt }) => dueAt - Date.now())));
  const calmAt = Date.now();
  let verdict;
  const settle = async () => {
    verdict = await judge(arena, herd, clicker);
    if (verdict.problems.length > 0) throw new Error('not yet');
  };
  await eventually(settle, CATCH_UP, 3000).catch((error) => verdict || Promise.reject(error));
  const crashes = arena.exits.filter((line) => !/^pgwhy: (?!unexpected)/.test(line));
  return {
    problems: [...verdict.problems, ...verdict.lasting, ...crashes.map((line) => `it crashed: ${line}`)],
    memory,
    figures: {
      faults: inflicted,
      changes: herd.changes,
      clicks: clicker.clicks.length,
      ...verdict.figures,
      exits: arena.exits.length,
      secondsToCatchUp: Math.round((Date.now() - calmAt) / 1000),
    },
  };
}
