// The command line. Each command's code is loaded only when it runs.
import { Command, Option } from 'commander';
import manifest from '../package.json' with { type: 'json' };
import { plain } from '../shared/core/text/plain.ts';
import { isOverFleet, LISTEN, output, overFleet, period, STATE_DIR, type Runs } from './define.ts';
import { defineCheck } from './definitions/check.ts';
import { defineOnCall } from './definitions/on-call.ts';
import { defineRecords } from './definitions/records.ts';
import { parseName, parseNamespace, parseTime, qualified } from './options.ts';

export function createProgram(exitWith: (code: number) => void): Command {
  const program = new Command('pgwhy')
    .description(manifest.description)
    .version(manifest.version)
    .option('--config <file>', 'configuration, in YAML or JSON')
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use')
    .option('-n, --namespace <name>', 'the namespace to look in', parseNamespace)
    .option('-A, --all-namespaces', 'look in every namespace')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({
      outputError: (text, write) => write(`pgwhy: ${plain(text.replace(/^error: /, ''))}\n`),
    })
    .exitOverride();

  const contexts = new Set<string>();
  program.on('option:context', (context: string) => contexts.add(context));

  const runs: Runs = (command, load) => {
    command.action(async () => {
      const [options, name] = qualified(
        { ...command.optsWithGlobals(), contexts: [...contexts] },
        command.processedArgs[0] as string | undefined,
      );
      // An alias may hold a --context that a later one is meant to override.
      if (contexts.size > 1 && !isOverFleet(command))
        console.error(
          `pgwhy: ${command.name()} takes one --context; using the last, ${plain(options.context ?? '')}`,
        );
      const run = await load();
      exitWith(await run(options as never, name as never));
    });
  };

  runs(
    overFleet(program.command('diagnose'))
      .description('say what is wrong, live or from saved objects')
      .argument(
        '[name]',
        'one database, as NAME or NAMESPACE/NAME (default: all in the namespace)',
        parseName,
      )
      .option(
        '-f, --filename <path>',
        'a file, a folder or - for standard input; may be repeated',
        (path, paths: string[] | undefined) => [...(paths ?? []), path],
      )
      .option('--at <time>', 'the time to judge saved objects at (default: the newest in them)', parseTime)
      .option('--save <file.zip>', 'also save all that was read of NAME, redacted, for a ticket or for -f')
      .addOption(output('text', 'json', 'yaml', 'markdown'))
      .addHelpText(
        'after',
        '\nExit codes: 0 nothing is wrong, 1 something is, 2 could not tell or bad input.',
      ),
    async () => (await import('./commands/diagnose.ts')).diagnoseCommand,
  );
  runs(
    program
      .command('wait')
      .description('wait for a database, and fail as soon as it cannot get there')
      .argument('<name>', 'the database, which need not exist yet', parseName)
      .addOption(
        new Option('--for <state>', 'what to wait for')
          .choices(['available', 'healthy'])
          .default('available'),
      )
      .addOption(period('--timeout', 'how long to wait; 0 looks once', '30m'))
      .addHelpText('after', '\nExit codes: 0 reached, 1 blocked or unrecoverable, 2 bad input, 3 timed out.'),
    async () => (await import('./commands/wait.ts')).waitCommand,
  );
  runs(
    program
      .command('run')
      .description('watch every database, write its conditions and report incidents')
      .option(...STATE_DIR)
      .option(...LISTEN)
      .option('--dry-run', 'only print what would be done'),
    async () => (await import('./commands/run.ts')).runCommand,
  );
  runs(
    program
      .command('forward')
      .description('watch every database, and send snapshots to the deployment on AWS')
      .option(...LISTEN),
    async () => (await import('./commands/forward.ts')).forwardCommand,
  );
  runs(
    program
      .command('rebuild')
      .description('have a broken replica copied afresh, if every check passes')
      .argument('<pod>', "the replica's pod", parseName)
      .option('--dry-run', 'only show the checks')
      .option('-y, --yes', 'do not ask')
      .option(
        '--discard-diverged-commits',
        'go on although the volume may hold the only copy of some commits, and lose them',
      )
      .addOption(period('--pickup', 'how long to wait for a running pgwhy to answer', '90s'))
      .addOption(period('--timeout', 'how long to follow the rebuild', '24h'))
      .addHelpText(
        'after',
        '\nExit codes: 0 rebuilt, 1 refused, failed or not picked up, 2 bad input, 3 still under way.',
      ),
    async () => (await import('./commands/rebuild.ts')).rebuildCommand,
  );
  runs(
    program
      .command('cleanup')
      .description(
        "remove pgwhy's conditions and annotations and close its incidents, once run or forward has stopped",
      )
      .option(...STATE_DIR)
      .option('--dry-run', 'only print what would be done'),
    async () => (await import('./commands/cleanup.ts')).cleanupCommand,
  );
  for (const define of [defineCheck, defineOnCall, defineRecords]) define(program, runs);
  return program;
}
