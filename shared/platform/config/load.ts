import { closest } from 'fastest-levenshtein';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { UserError } from '../../core/model/errors.ts';
import type { Logger } from '../../core/model/logger.ts';
import { plain } from '../../core/text/plain.ts';
import { readText } from './files.ts';
import { configSchema, type Config } from './schema.ts';
import { warningsOf } from './warnings.ts';

const MAX_BYTES = 1 << 20;

const warned = new Set<string>();

/** Says each thing once, since the CDK app reads its file twice. */
const standardError: Pick<Logger, 'warn'> = {
  warn(message) {
    if (!warned.has(message)) console.error(`pgwhy: ${plain(message)}`);
    warned.add(message);
  },
};

export async function loadConfig(path: string | undefined, logger = standardError): Promise<Config> {
  const config =
    path === undefined ? configSchema.parse({}) : parseConfig(await readText(path, MAX_BYTES), path, logger);
  // This way every client finds it, also those that the SDK makes for credentials.
  if (config.aws.region) process.env.AWS_REGION = config.aws.region;
  return config;
}

export function parseConfig(text: string, source: string, logger = standardError): Config {
  const given = parseYaml(text, source) ?? {};
  const result = configSchema.safeParse(given);
  if (result.success) {
    for (const warning of warningsOf(result.data)) logger.warn(`${source}: ${warning}`);
    return result.data;
  }
  const { issues } = result.error;
  // A misspelt key also causes warnings about the key that is then missing.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  throw new UserError(`${source}: ${issue ? explain(issue, given) : result.error.message}`);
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

function explain(issue: z.core.$ZodIssue, given: unknown): string {
  const path = issue.path.map(String);
  if (issue.code === 'invalid_key') return `${path.join('.')}: ${issue.issues[0]?.message ?? issue.message}`;
  if (issue.code !== 'unrecognized_keys') {
    return `${path.join('.') || 'the file'}: ${issue.message.replace(/^Invalid input: /, '')}`;
  }
  const [key = ''] = issue.keys;
  return `unknown key "${[...path, key].join('.')}"; the nearest known one is "${closest(key, keysAt(configSchema, path, given))}"`;
}

function keysAt(schema: z.core.$ZodType, path: string[], given: unknown): string[] {
  const [step, ...rest] = path;
  const fields = given as Partial<Record<string, unknown>> | undefined;
  const within = fields?.[step ?? ''];
  if (schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional)
    return keysAt(schema.unwrap(), path, given);
  if (schema instanceof z.ZodPipe) return keysAt(schema.out, path, given);
  if (schema instanceof z.ZodUnion) return schema.options.flatMap((option) => keysAt(option, path, given));
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, rest, within);
  if (schema instanceof z.ZodArray) return keysAt(schema.element, rest, within);
  if (!(schema instanceof z.ZodObject)) return [];
  const shape = schema.shape as Record<string, z.core.$ZodType>;
  // Another type of receiver has other keys.
  if (shape.type instanceof z.ZodLiteral && shape.type.value !== fields?.type) return [];
  if (step === undefined) return Object.keys(shape);
  return shape[step] ? keysAt(shape[step], rest, within) : [];
}
