import { CommanderError } from 'commander';
import { UserError } from '../shared/core/model/errors.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { createProgram } from './program.ts';

/** Exit code 1 is a verdict on a database, so pgwhy's own failures must never use it. */
function fail(error: unknown): never {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
  const isOurFault = !(error instanceof UserError);
  console.error(`pgwhy: ${isOurFault ? 'unexpected error: ' : ''}${messageOf(error)}`);
  if (isOurFault && process.env.PGWHY_DEBUG) console.error(error);
  process.exit(2);
}

// The SDK is bundled, so its notice about its own later releases is not for our users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
process.on('uncaughtException', fail);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` may leave early.
  if (error.code !== 'EPIPE') fail(error);
});

createProgram((code) => (process.exitCode = code))
  .parseAsync()
  .catch(fail);
