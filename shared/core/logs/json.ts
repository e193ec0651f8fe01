// JSON lines: those of Go's and Python's loggers, and PostgreSQL's jsonlog.
import * as z from 'zod';
import { tryJson } from '../text/json.ts';
import type { Entry, ProgramLogs } from './dialect.ts';
import { fromPostgres } from './postgres.ts';
import { timeOfEntry } from './times.ts';
import { weigh } from './weight.ts';

export const words = z.string().optional().catch(undefined);
export const postgresRecord = z.object({
  error_severity: words,
  message: words,
  detail: words,
  hint: words,
  context: words,
  backend_type: words,
  sql_state_code: words,
  state_code: words,
  user_name: words,
  user: words,
  query: words,
  statement: words,
});
const entry = postgresRecord.extend({
  level: words,
  severity: words,
  levelname: words,

  msg: words,
  error: words,
  err: words,

  stderr: words,
  exc_info: words,
});

export function fromRecord(record: z.infer<typeof postgresRecord>): Entry {
  const { error_severity: severity = 'LOG', message, detail, hint, context, backend_type: backend } = record;
  const hasQuery = Boolean(record.query ?? record.statement);
  const session = {
    sqlstate: record.sql_state_code ?? record.state_code,
    user: record.user_name ?? record.user,
  };
  return {
    line: message
      ? fromPostgres({ severity, message, detail, hint, context, backend, hasQuery, ...session })
      : undefined,
  };
}

export function isErrorLevel(level: string): boolean {
  return /^(?:error|fatal|d?panic|critical)$/i.test(level);
}

export function fromJson(json: string, programs: ProgramLogs[]): Entry & { time?: number } {
  const value = tryJson(json);
  return { ...entryIn(value, programs), time: timeOfEntry(value) };
}

function entryIn(value: unknown, programs: ProgramLogs[]): Entry {
  const [wrapped] = programs.flatMap((program) => program.unwrap?.(value) ?? []);
  if (wrapped) return wrapped;
  const { data } = entry.safeParse(value);
  // A record that was cut short cannot be told from a client's.
  if (!data) return {};
  if (data.error_severity) return fromRecord(data);

  const message = data.msg ?? data.message ?? '';
  const error = data.error ?? data.err;
  const level = data.level ?? data.severity ?? data.levelname ?? '';
  const isError = isErrorLevel(level);
  if (/^(?:debug|trace)$/i.test(level)) return {};

  const text = error ? `${message}: ${error}` : message;
  // A retry is logged as information, and may be all that a stuck instance says.
  const byWords = weigh(text, isError || Boolean(error));
  const weight = byWords === 'error' && !(isError && error) ? 'warning' : byWords;
  return { output: data.stderr ?? data.exc_info, line: { text, weight } };
}
