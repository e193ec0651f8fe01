// An operator writes one log for all its databases. Only the errors about one of them belong in its snapshot.
import * as z from 'zod';
import type { OperatorLog } from '../model/snapshot.ts';
import { redact } from '../text/redact.ts';
import { timestamp } from '../text/time.ts';
import { tryJson, words } from './json.ts';

/** By `namespace/name`. */
export type OperatorErrors = Map<string, OperatorLog['lines']>;

const LINES_KEPT = 3;
const LINE_LENGTH = 1000;
/** The operator tries these again at once. */
const PASSING =
  /the object has been modified|already exists|context canceled|ErrNextLoop|return the associated Result/;

const moment = z.union([z.number().transform((seconds) => seconds * 1000), z.string().transform(Date.parse)]);
const entry = z.looseObject({
  level: words,
  severity: words,
  ts: moment.optional(),
  time: moment.optional(),
  timestamp: moment.optional(),
  msg: words,
  error: words,
});

export interface OperatorLogFormat {
  /** The `namespace/name` of the database that a line is about, from its fields that are text. */
  databaseIn(fields: Partial<Record<string, string>>): string | undefined;
}

export function operatorErrors(log: string, format: OperatorLogFormat): OperatorErrors {
  const errors: OperatorErrors = new Map();
  for (const line of log.split(/\r?\n/)) {
    const fields = /error/i.test(line) ? entry.safeParse(fieldsOf(line)).data : undefined;
    if (!fields) continue;
    const at = fields.ts ?? fields.time ?? fields.timestamp ?? NaN;
    const text = [fields.msg, fields.error].filter(Boolean).join(': ');
    const isError = (fields.level ?? fields.severity)?.toLowerCase() === 'error';
    if (!isError || !(at > 0 && at < 1e14) || PASSING.test(text)) continue;
    const texts = Object.entries(fields).filter(
      (field): field is [string, string] => typeof field[1] === 'string',
    );
    const path = format.databaseIn(Object.fromEntries(texts));
    if (!path) continue;
    const kept = { time: timestamp(at), text: redact(text, LINE_LENGTH) };
    const others = (errors.get(path) ?? []).filter((other) => other.text !== kept.text);
    errors.set(path, [...others, kept].slice(-LINES_KEPT));
  }
  return errors;
}

/** JSON, perhaps after a prefix, or logrus' `key=value` pairs. */
function fieldsOf(line: string): unknown {
  if (!/^(?:\S+ ){0,2}time="/.test(line)) return tryJson(line.slice(Math.max(line.indexOf('{'), 0)));
  const pairs = line.slice(0, 8 * LINE_LENGTH).matchAll(/(?<=^| )([\w-]{1,40})=("(?:[^"\\]|\\.)*"|\S*)/g);
  return Object.fromEntries(
    [...pairs].map(([, key = '', value = '']) => [key, value.startsWith('"') ? tryJson(value) : value]),
  );
}
