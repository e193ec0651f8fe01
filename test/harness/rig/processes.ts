import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Runs a program to its end. It does not fail: see `code`. */
export function attempt([program, ...args], { input = '', ...options } = {}) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: 64 << 20, ...options }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr }),
    );
    child.stdin.on('error', () => undefined).end(input);
  });
}

/** Returns what the program printed, or fails with its complaint. */
export async function run(command, options?) {
  const { code, stdout, stderr } = await attempt(command, options);
  if (code !== 0) throw new Error(`${command.slice(0, 6).join(' ')}: ${stderr.trim() || `exit ${code}`}`);
  return stdout.trim();
}

export const shell = (script, ...args) => run(['sh', '-ec', script, 'sh', ...args]);

export const quote = (word) => `'${String(word).replaceAll("'", `'\\''`)}'`;

/** The first process of the namespace that an `unshare` made, while it lives. */
export function childOf(pid) {
  try {
    return parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')) || undefined;
  } catch {
    return undefined;
  }
}
