import { Option, type Command } from 'commander';
import { output, STATE_DIR, type Definitions } from '../define.ts';
import { parseDuration, parseName } from '../options.ts';

export const defineOnCall: Definitions = (program, runs) => {
  const aboutOne = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument('<name>', 'the database, as NAME or NAMESPACE/NAME', parseName)
      .option('--operator <name>', 'which one, if two operators each have a database of this name')
      .addHelpText('after', '\nExit codes: 0 the annotation is written, 2 nothing was changed.');

  runs(
    aboutOne('ack', "acknowledge a database's open incident, which stops its reminders"),
    async () => (await import('../commands/on-call.ts')).ackCommand,
  );
  runs(
    aboutOne('silence', 'hold back the messages about a database for a while')
      .requiredOption('--for <duration>', 'for how long, such as 30m, 2h or 1d', parseDuration)
      .option('--reason <text>', 'why, for the thread and the audit trail')
      .option('--until-recovered', 'end it sooner if the database recovers'),
    async () => (await import('../commands/on-call.ts')).silenceCommand,
  );
  runs(
    aboutOne('unsilence', "end a database's silence, whether it came from a command or from Slack"),
    async () => (await import('../commands/on-call.ts')).unsilenceCommand,
  );
  runs(
    program
      .command('routes')
      .description('show who would hear of each database, and name those that nobody would hear of')
      .argument('[name]', 'one database (default: all in the namespace)', parseName)
      .addOption(output('text', 'json')),
    async () => (await import('../commands/routes.ts')).routesCommand,
  );
  runs(
    program
      .command('doctor')
      .description('check the configuration, RBAC, the bus and each receiver')
      .option(...STATE_DIR)
      .option('--send-test', 'post a sample message to each receiver')
      .addOption(
        new Option('--offline', 'check only the configuration, with no cluster, network or secret').conflicts(
          'sendTest',
        ),
      )
      .addOption(output('text', 'json'))
      .addHelpText('after', '\nExit codes: 0 nothing failed, 1 a check failed, 2 bad input.'),
    async () => (await import('../commands/doctor.ts')).doctorCommand,
  );
};
