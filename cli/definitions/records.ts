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
  runs(
    program
      .command('incidents')
      .description('list the open incidents, silenced or not')
      .argument('[name]', 'one database (default: all)', parseName)
      .option(
        '--since <when>',
        'also those that ended within a duration such as 24h, or since a time',
        parseSince,
      )
      .option(...STATE_DIR)
      .addOption(output('text', 'json')),
    async () => (await import('../commands/incidents.ts')).incidentsCommand,
  );
  runs(
    program
      .command('report')
      .description("write an incident's timeline, or a period's availability and time to recover")
      .argument('[name]', 'one database, or the id of an incident (default: all databases)', parseName)
      .option('--since <when>', 'the start of the period: a duration or a time (default: 30d)', parseSince)
      .option('--until <when>', 'its end (default: now)', parseSince)
      .option(...STATE_DIR)
      .addOption(output('markdown', 'json').default('markdown')),
    async () => (await import('../commands/report.ts')).reportCommand,
  );
  runs(
    program
      .command('mcp')
      .description('serve read-only Model Context Protocol tools on standard input and output')
      .option(...STATE_DIR),
    async () => (await import('../commands/mcp.ts')).mcpCommand,
  );
};
