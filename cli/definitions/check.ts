import { Option } from 'commander';
import { output, overFleet, type Definitions } from '../define.ts';
import { parseName } from '../options.ts';

export const defineCheck: Definitions = (program, runs) => {
  runs(
    overFleet(program.command('check'))
      .description('say what will go wrong: in live databases, in manifests, or if a node is drained')
      .argument(
        '[name]',
        'one database, as NAME or NAMESPACE/NAME (default: all in the namespace, or in the input)',
        parseName,
      )
      .option(
        '-f, --filename <path>',
        'manifests or a dump: a file, a folder or - for standard input; may be repeated',
        (path, paths: string[] | undefined) => [...(paths ?? []), path],
      )
      .option('--live', 'also predict what the cluster would refuse, with dry runs that create nothing')
      .option('--drain <node>', 'say only what draining this node would do')
      .addOption(
        new Option('--fail-on <level>', 'the lowest level of risk that gives exit code 1')
          .choices(['high', 'medium', 'low'])
          .default('high'),
      )
      .addOption(output('text', 'json', 'yaml', 'markdown', 'sarif'))
      .addHelpText('after', '\nExit codes: 0 nothing at or above --fail-on, 1 something, 2 bad input.'),
    async () => (await import('../commands/check.ts')).checkCommand,
  );
};
