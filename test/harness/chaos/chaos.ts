// `npm run chaos -- [--mode embedded|aws] [--seed N] [--faults N | --soak MINUTES] [--only FAULT]…`.
// With no mode, it runs both in turn.
import { parseArgs } from 'node:util';
import { CONTROL_PLANE, DEPLOYMENT_TOOLS, findTools } from '../lab/binaries.js';
import { Lab } from '../lab/lab.ts';
import { quantile } from '../support/usage.ts';
import { Arena } from './arena.ts';
import { campaign } from './campaign.ts';

const option = (fallback?) => ({ type: 'string', ...(fallback && { default: fallback }) });
const { values } = parseArgs({
  options: {
    mode: option(),
    seed: option('1'),
    faults: option('100'),
    soak: option(),
    only: { ...option(), multiple: true },
  },
});
if (![undefined, 'embedded', 'aws'].includes(values.mode)) throw new Error('the modes are embedded and aws');
const length = values.soak ? { minutes: Number(values.soak) } : { faults: Number(values.faults) };
if (!(Object.values(length)[0] > 0)) throw new Error('--faults and --soak take a number');

/** The medians of six equal parts of a soak. The first has the warming up. */
function judgeMemory(memory, arena) {
  const part = (index) =>
    memory.slice(Math.floor((index * memory.length) / 6), Math.ceil(((index + 1) * memory.length) / 6));
  const medians = [0, 1, 2, 3, 4, 5].map((index) => Math.round(quantile(part(index), 0.5)));
  console.log(`Resident memory in MiB: ${medians.join(', ')}`);
  return [
    ...(medians[5] > 1.1 * medians[1] ? ['memory grows'] : []),
    ...arena.exits.map((line) => `it exited: ${line}`),
  ];
}

for (const mode of values.mode ? [values.mode] : ['embedded', 'aws']) {
  const [lab, arena] = [new Lab(await findTools(CONTROL_PLANE)), new Arena()];
  const stop = () => arena.stop().then(() => lab.stop());
  const interrupt = () => stop().then(() => process.exit(130));
  process.once('SIGINT', interrupt);
  try {
    await lab.start();
    await arena.start(lab, mode, mode === 'aws' ? await findTools(DEPLOYMENT_TOOLS) : undefined);
    const { problems, figures, memory } = await campaign(arena, {
      seed: values.seed,
      ...length,
      only: values.only,
      log: (line) => console.log(new Date().toISOString().slice(11, 19), line),
    });
    if (values.soak) problems.push(...judgeMemory(memory, arena));
    console.log(`${mode}, seed ${values.seed}:`, figures, [...new Set(arena.exits)]);
    console.log(problems.length > 0 ? problems.join('\n') : 'Every promise held.');
    if (problems.length > 0) process.exitCode = 1;
  } finally {
    process.off('SIGINT', interrupt);
    await stop();
  }
}
