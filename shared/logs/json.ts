// JSON lines: CloudNativePG's manager and its plugins, Patroni, and PostgreSQL's jsonlog.
import * as z from 'zod';
import { fromPostgres, type LogLine } from './postgres.ts';
import { weigh } from './weight.ts';

const words = z.string().optional().catch(undefined);
const record = z.object({
  error_severity: words,
  message: words,
  detail: words,
  hint: words,
  backend_type: words,
  query: words,
  statement: words,
});
const entry = record.extend({
  level: words,
  severity: words,
  levelname: words,
  logger: words,
  msg: words,
  error: words,
  err: words,
  pipe: words,
  stderr: words,
  exc_info: words,
  record: record.optional().catch(undefined),
});

export interface Entry {
  /** What a program printed, which is in one of the plain formats. */
  output?: string;
  line?: LogLine;
}

export function fromJson(json: string): Entry {
  const parsed = entry.safeParse(parseJson(json));
  // A record that was cut short cannot be told from a client's.
  if (!parsed.success) return {};
  const { data } = parsed;
  const postgres = data.record ?? (data.error_severity ? data : undefined);
  if (postgres) {
    const { error_severity: severity = 'LOG', message, detail, hint, backend_type: backend } = postgres;
    const hasQuery = Boolean(postgres.query ?? postgres.statement);
    return {
      line: message ? fromPostgres({ severity, message, detail, hint, backend, hasQuery }) : undefined,
    };
  }

  const message = data.msg ?? data.message ?? '';
  const error = data.error ?? data.err;
  const level = data.level ?? data.severity ?? data.levelname ?? '';
  const isError = /^(?:error|fatal|d?panic|critical)$/i.test(level);
  // Until its collector starts, PostgreSQL's lines come through a file instead of a pipe.
  const isOutput =
    data.pipe ?? (!isError && !error && /^(?:postgres$|initdb|pg_|barman-cloud-)/.test(data.logger ?? ''));
  if (isOutput) return { output: message };
  if (/^(?:debug|trace)$/i.test(level)) return {};

  const text = error ? `${message}: ${error}` : message;
  // A retry is logged as information, and may be all that a stuck instance says.
  const byWords = weigh(text, isError || Boolean(error));
  const weight = byWords === 'error' && !(isError && error) ? 'warning' : byWords;
  return { output: data.stderr ?? data.exc_info, line: { text, weight } };
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}
