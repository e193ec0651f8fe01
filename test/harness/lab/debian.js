// Unpacks a Debian package into a folder. It needs no root, and starts no service.
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

/** `adapt` may change the unpacked files before they become `prefix`. */
export async function unpack(prefix, name, adapt, signal) {
  fs.mkdirSync(dirname(prefix), { recursive: true });
  const cwd = fs.mkdtempSync(`${prefix}-`);
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd, signal });
  // A fresh machine has no package lists, and only root may fetch the system's.
  const apt = (...args) =>
    run('apt-get', '-qq', '-o', `Dir::State::Lists=${cwd}/lists`, '-o', `Dir::Cache=${cwd}`, ...args);
  try {
    fs.mkdirSync(join(cwd, 'lists/partial'), { recursive: true });
    await apt('update');
    await apt('download', name);
    const archive = fs.readdirSync(cwd).find((file) => file.endsWith('.deb'));
    await run('dpkg', '-x', archive, '.');
    adapt(join(cwd, 'usr'));
    fs.renameSync(join(cwd, 'usr'), prefix);
  } catch (error) {
    // Another suite may have been quicker.
    if (error.code !== 'ENOTEMPTY') throw error;
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}
