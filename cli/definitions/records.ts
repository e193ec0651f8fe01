import { output, STATE_DIR, type Definitions } from '../define.ts';
import { parseName, parseSince } from '../options.ts';

export const defineRecords: Definitions = (program, runs) => {
  runs(
    program
      .command('history')
      .description('show the audit trail')
      .argument('[name]', 'one database, or the id of an incident or a digest (default: all)', parseName)
      .option('--since <when>', 'a duration such as 24h, or a time', parseSince)
      .option(...STATE_DIR)
      .addOption(output('text', 'json')),
    async () => (await import('../commands/history.ts')).historyCommand,
  );
};
