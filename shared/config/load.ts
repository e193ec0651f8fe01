import { closest } from 'fastest-levenshtein';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { UserError } from '../contracts/errors.ts';
import { readText } from './files.ts';
import { configSchema, type Config } from './schema.ts';

const MAX_BYTES = 1 << 20;

export async function loadConfig(path: string | undefined): Promise<Config> {
  const config =
    path === undefined ? configSchema.parse({}) : parseConfig(await readText(path, MAX_BYTES), path);
  // This way every client finds it, also those that the SDK makes for credentials.
  if (config.aws.region) process.env.AWS_REGION = config.aws.region;
  return config;
}

export function parseConfig(text: string, source: string): Config {
  const result = configSchema.safeParse(parseYaml(text, source) ?? {});
  if (result.success) return result.data;
  const { issues } = result.error;
  // A misspelt key also causes complaints about the key that is then missing.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  throw new UserError(`${source}: ${issue ? explain(issue) : result.error.message}`);
}

function parseYaml(text: string, source: string): unknown {
  // Without prettyErrors no excerpt is quoted, which could hold a secret.
  const document = parseDocument(text, { prettyErrors: false, merge: true });
  const [error] = document.errors;
  if (error) {
    const line = text.slice(0, error.pos[0]).split('\n').length;
    const problem = error.code === 'MULTIPLE_DOCS' ? 'expected one YAML document' : error.message;
    throw new UserError(`${source}, line ${line}: ${problem}`);
  }
  try {
    return document.toJS();
  } catch (cause) {
    throw new UserError(`${source}: ${(cause as Error).message}`);
  }
}

function explain(issue: z.core.$ZodIssue): string {
  const path = issue.path.map(String);
  if (issue.code === 'invalid_key') return `${path.join('.')}: ${issue.issues[0]?.message ?? issue.message}`;
  if (issue.code !== 'unrecognized_keys') {
    return `${path.join('.') || 'the file'}: ${issue.message.replace(/^Invalid input: /, '')}`;
  }
  const [key = ''] = issue.keys;
  return `unknown key "${[...path, key].join('.')}"; the nearest known one is "${closest(key, keysAt(configSchema, path))}"`;
}

function keysAt(schema: z.core.$ZodType, path: string[]): string[] {
  const [step, ...rest] = path;
  if (schema instanceof z.ZodPrefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodPipe) return keysAt(schema.out, path);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysAt(option, path));
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest);
  if (!(schema instanceof z.ZodObject)) return [];
  const shape = schema.shape as Record<string, z.core.$ZodType>;
  if (step === undefined) return Object.keys(shape);
  return shape[step] ? keysAt(shape[step], rest) : [];
}
