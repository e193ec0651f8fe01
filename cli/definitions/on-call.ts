import { output, STATE_DIR, type Definitions } from '../define.ts';

export const defineOnCall: Definitions = (program, runs) => {
  runs(
    program
      .command('doctor')
      .description('check the configuration, RBAC, the bus and each receiver')
      .option(...STATE_DIR)
      .option('--send-test', 'post a sample message to each receiver')
      .addOption(output('text', 'json'))
      .addHelpText('after', '\nExit codes: 0 nothing failed, 1 a check failed, 2 bad input.'),
    async () => (await import('../commands/doctor.ts')).doctorCommand,
  );
};
