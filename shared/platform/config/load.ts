import { closest } from 'fastest-levenshtein';
import { mapTag, seqTag, strTag, YAML11_SCHEMA } from 'js-yaml';
import * as z from 'zod';
import { UserError } from '../../core/model/errors.ts';
import type { Logger } from '../../core/model/logger.ts';
import { plain } from '../../core/text/plain.ts';
import { readText } from './files.ts';
import { configSchema, type Config } from './schema.ts';
import { warningsOf } from './warnings.ts';
import { aliasExcess, loadDocuments, problemIn, YAML_SCHEMA } from './yaml.ts';

const MAX_BYTES = 1 << 20;
const MAX_DEPTH = 100;

/** Another tool's tag, as in `!unsafe text`, is ignored. */
const OTHER_TAGS = [strTag, seqTag, mapTag].map((tag) => ({ ...tag, tagName: '!', matchByTagPrefix: true }));

const warned = new Set<string>();

/** Prints each warning once, since the CDK app reads the configuration twice. */
const standardError: Pick<Logger, 'warn'> = {
  warn(message) {
    if (!warned.has(message)) console.error(`pgwhy: ${plain(message)}`);
    warned.add(message);
  },
};

export async function loadConfig(path: string | undefined, logger = standardError): Promise<Config> {
  const config =
    path === undefined ? configSchema.parse({}) : parseConfig(await readText(path, MAX_BYTES), path, logger);
  // The environment reaches every AWS client, including those that the SDK creates to fetch credentials.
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
  // A misspelt key also makes the right one count as missing. The misspelling is the more useful error.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
  throw new UserError(`${source}: ${issue ? explain(issue, given) : result.error.message}`);
}

function parseYaml(text: string, source: string): unknown {
  const schema = (/^%YAML 1\.1\b/m.test(text) ? YAML11_SCHEMA : YAML_SCHEMA).withTags(OTHER_TAGS);
  let documents: unknown[];
  try {
    documents = loadDocuments(text, { schema });
  } catch (error) {
    const { line, reason } = problemIn(error);
    const problem = reason.replace('duplicated mapping key', 'Map keys must be unique');
    throw new UserError(`${source}, line ${line}: ${problem}`);
  }
  if (documents.length > 1)
    throw new UserError(`${source}, line ${endOfFirstDocument(text)}: expected one YAML document`);
  if (aliasExcess(documents, 10 * MAX_BYTES, MAX_DEPTH))
    throw new UserError(`${source}: its YAML aliases expand too far`);
  return documents[0];
}

function endOfFirstDocument(text: string): number {
  const lines = text.split('\n');
  const start = lines.findIndex((line) => /^\s*[^\s#%]/.test(line));
  return lines.findIndex((line, index) => index > start && /^(?:---|\.\.\.)(?:\s|$)/.test(line)) + 1;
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

/** The keys that the schema allows at `path`. */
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
  // Suggest only the keys of the receiver type that the file names.
  if (shape.type instanceof z.ZodLiteral && shape.type.value !== fields?.type) return [];
  if (step === undefined) return Object.keys(shape);
  return shape[step] ? keysAt(shape[step], rest, within) : [];
}
