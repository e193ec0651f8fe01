// npm run rig: a real operator and real PostgreSQL, to break and to mend. See docs/rig.md.
import { execFileSync } from 'node:child_process';
import { Command, InvalidArgumentError } from 'commander';
import { ROOT } from '../support/cli.ts';
import { writeMarks } from './marks.ts';
import { down, enter, isInside, script, up } from './namespaces.ts';
import { OPERATORS } from './operators/registry.ts';
import { UsageError } from './state.ts';

function list() {
  for (const { name: operator, faults } of OPERATORS)
    for (const [name, { kind, truth }] of Object.entries(faults))
      console.log(`${operator.padEnd(8)}${name.padEnd(36)}${kind.padEnd(8)}${truth}`);
}

/** Runs the same command line again inside the rig, where it calls this export of campaign.ts. */
const inside = (verb) => async (names, options) => {
  if (isInside()) process.exit((await (await import('./campaign.ts'))[verb](names, options)) ? 0 : 1);
  if (options.build) execFileSync('npm', ['run', '--silent', 'build'], { cwd: ROOT, stdio: 'inherit' });
  process.exitCode = await enter([...script('rig.ts'), ...process.argv.slice(2)]);
};

function count(text) {
  if (!/^[1-9]\d?$/.test(text)) throw new InvalidArgumentError('It must be from 1 to 99.');
  return Number(text);
}

const program = new Command('npm run rig --').enablePositionalOptions();
const overFaults = (usage) =>
  program
    .command(usage)
    .option('--jobs <count>', 'how many faults at once', count, 3)
    .option('--keep', 'leave the databases in place')
    .option('--record <folder>', 'save each as a case');

program.command('up').description('start a rig with the operator in RIG_OPERATOR').action(up);
program.command('down').description('end the rig and delete its state').action(down);
program.command('list').description('list the faults').action(list);
program
  .command('exec <command...>')
  .description('run a command inside, with KUBECONFIG set')
  .passThroughOptions()
  .action(async (command) => void (process.exitCode = await enter(command)));
overFaults('break <faults...>')
  .description('break a new database, and return once the fault shows')
  .action(inside('breakAll'));
overFaults('prove [faults...]')
  .description("break a database beside a live pgwhy, and follow pgwhy's steps; by default for every fault")
  .option('--results <file>', 'add the outcomes to this JSON file')
  .option('--no-build', 'use dist/ as it is')
  .action(inside('proveAll'));
program.command('mark').description('mark the proven fixes in docs/causes.md').action(writeMarks);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof UsageError)) throw error;
  console.error(`rig: ${error.message}`);
  process.exitCode = 2;
}
