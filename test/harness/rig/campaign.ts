// `break` and `prove` over several faults, each in a namespace of its own. These run inside the rig.
import PQueue from 'p-queue';
import { sleep } from '../support/wait.ts';
import { operatorPods } from './logs.ts';
import { findOperator } from './operators/registry.ts';
import { prove } from './prove.ts';
import { record } from './record.ts';
import { isGood, saveResults, tableOf } from './results.ts';
import { settings, UsageError } from './state.ts';

/** Outlasts the default grace period, since a case is diagnosed with it. */
const RECORD_AFTER_SECONDS = 135;

/** Returns when the fault showed, once it is recorded if a folder is given. A routine is recorded while it is under way. */
async function bringAbout({ name, fault, db, say }, folder) {
  const save = () => record(db.operator, db, folder, name, fault).then(() => say('recorded'));
  async function saveMidway() {
    await db.until('the routine to begin', async () => !(await db.isHealthy()));
    await save();
  }
  async function inject() {
    await fault.inject(db);
    await db.until('the fault to show', () => fault.shows(db));
    say('it shows');
    return Date.now();
  }
  const [shownAt] = await Promise.all([inject(), folder && fault.kind === 'fine' && saveMidway()]);
  if (!folder || fault.kind === 'fine') return shownAt;
  await sleep((fault.lasts ?? RECORD_AFTER_SECONDS) * 1000);
  await save();
  return shownAt;
}

async function forEachFault(operator, names, { jobs, keep }, work) {
  const unknown = names.find((name) => !Object.hasOwn(operator.faults, name));
  if (unknown) throw new UsageError(`${operator.name} has no fault ${unknown}; see: npm run rig -- list`);

  async function one(name) {
    const [db, began] = [await new operator.Database(operator).open(), Date.now()];
    const say = (text) => console.log(`${name} ${Math.round((Date.now() - began) / 1000)}s: ${text}`);
    say(`namespace ${db.namespace}`);
    try {
      return await work({ name, fault: operator.faults[name], db, say });
    } finally {
      if (!keep) await db.delete();
    }
  }
  const isExclusive = (name) => operator.faults[name].isExclusive;
  const shared = names.filter((name) => !isExclusive(name));
  const results = await new PQueue({ concurrency: jobs }).addAll(shared.map((name) => () => one(name)));
  for (const name of names.filter(isExclusive)) results.push(await one(name));
  return results;
}

/** Returns whether every fault showed. */
export async function breakAll(names, options) {
  const { operator } = findOperator(settings().folder);
  const results = await forEachFault(operator, names, options, async (trial) => {
    try {
      await trial.fault.before?.(trial.db);
      await bringAbout(trial, options.record);
      return true;
    } catch (error) {
      trial.say(`failed: ${error.message}`);
      return false;
    }
  });
  return results.every(Boolean);
}

/** Returns whether every outcome is a good one. */
export async function proveAll(names, options) {
  const { operator } = findOperator(settings().folder);
  const [pod] = await operatorPods(operator);
  const version = pod.spec.containers[0].image.split(':').at(-1).replace(/^v/, '');
  const chosen = names.length > 0 ? names : Object.keys(operator.faults);
  const results = await forEachFault(operator, chosen, options, async (trial) => {
    const outcome = await prove(trial, () => bringAbout(trial, options.record));
    const result = { fault: trial.name, operator: operator.name, version, ...outcome };
    trial.say([result.outcome, result.detail].filter(Boolean).join(': '));
    if (options.results) saveResults(options.results, [result]);
    return result;
  });
  console.log(`\n${tableOf(results)}`);
  return results.every(isGood);
}
