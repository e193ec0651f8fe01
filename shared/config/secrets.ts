import { UserError } from '../contracts/errors.ts';
import { readText } from './files.ts';

/** Read at each use, so that a rotated file takes effect without a restart. */
export async function resolveSecret(reference: string): Promise<string> {
  const target = reference.slice(reference.indexOf(':') + 1);
  const isFile = reference.startsWith('file:');
  const value = (isFile ? await readText(target, 1 << 20) : process.env[target])?.trim();
  if (value) return value;
  throw new UserError(
    isFile ? `the file ${target} is empty` : `the environment variable ${target} is not set`,
  );
}
