import { UserError } from '../../core/model/errors.ts';
import { readText } from '../config/files.ts';

async function read(kind: string, target: string): Promise<[value: string | undefined, whenEmpty: string]> {
  switch (kind) {
    case 'file':
      return [await readText(target, 1 << 20), `the file ${target} is empty`];
    case 'aws-secret':
      return [await (await import('./aws.ts')).readAwsSecret(target), `the secret ${target} holds no text`];
    default:
      return [process.env[target], `the environment variable ${target} is not set`];
  }
}

/** Read at each use, so that a rotated secret takes effect without a restart. */
export async function resolveSecret(reference: string): Promise<string> {
  const colon = reference.indexOf(':');
  const [value, whenEmpty] = await read(reference.slice(0, colon), reference.slice(colon + 1));
  if (!value?.trim()) throw new UserError(whenEmpty);
  return value.trim();
}

/** A URL that is itself the secret. `fetch` would quote one that it cannot use. */
export async function resolveUrl(reference: string): Promise<string> {
  const url = await resolveSecret(reference);
  if (!/^https?:\/\/[^@/]+(\/|$)/.test(url) || !URL.canParse(url))
    throw new UserError(`${reference} does not hold an http or https URL`);
  return url;
}
