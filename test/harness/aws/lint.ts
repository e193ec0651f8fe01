import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { TOOLS_PATH } from '../support/e2e.ts';

const run = (program, ...args) => promisify(execFile)(program, args, { env: { PATH: TOOLS_PATH } });

/** conda-forge's launcher for cfn-lint names a module that the package does not have. */
export const cfnLint = (...files) =>
  run('cfn-lint', '--version').then(
    () => run('cfn-lint', ...files),
    () => run('python', '-c', 'from cfnlint.runner import main; main()', ...files),
  );
