// An operator writes one log for all its databases. Only the errors about one of them belong in its snapshot.
import * as z from 'zod';
import type { OperatorLog } from '../contracts/snapshot.ts';
import { redact } from '../text/redact.ts';
import { timestamp } from '../text/time.ts';

/** By `namespace/name`. */
export type OperatorErrors = Map<string, OperatorLog['lines']>;

const LINES_KEPT = 3;
const LINE_LENGTH = 1000;
/** The operator tries these again at once. */
const PASSING =
  /the object has been modified|already exists|context canceled|ErrNextLoop|return the associated Result/;

const words = z.string().optional().catch(undefined);
const moment = z.union([z.number().transform((seconds) => seconds * 1000), z.string().transform(Date.parse)]);
const entry = z.object({
  level: words,
  severity: words,
  ts: moment.optional(),
  time: moment.optional(),
  timestamp: moment.optional(),
  msg: words,
  error: words,
  namespace: words,
  name: words,
  controllerKind: words,
  'cluster-name': words,
});

export function operatorErrors(log: string): OperatorErrors {
  const errors: OperatorErrors = new Map();
  for (const line of log.split(/\r?\n/)) {
    const fields = /error/i.test(line) ? entry.safeParse(fieldsOf(line)).data : undefined;
    if (!fields || (fields.controllerKind ?? 'Cluster') !== 'Cluster') continue;
    const at = fields.ts ?? fields.time ?? fields.timestamp ?? NaN;
    const text = [fields.msg, fields.error].filter(Boolean).join(': ');
    const isError = (fields.level ?? fields.severity)?.toLowerCase() === 'error';
    if (!isError || !(at > 0 && at < 1e14) || PASSING.test(text)) continue;
    const path = fields['cluster-name'] ?? `${fields.namespace ?? ''}/${fields.name ?? ''}`;
    const kept = { time: timestamp(at), text: redact(text, LINE_LENGTH) };
    const others = (errors.get(path) ?? []).filter((other) => other.text !== kept.text);
    errors.set(path, [...others, kept].slice(-LINES_KEPT));
  }
  return errors;
}

/** JSON, perhaps after a prefix, or the `key=value` pairs of Zalando's operator. */
function fieldsOf(line: string): unknown {
  if (!/^(?:\S+ ){0,2}time="/.test(line)) return parseJson(line.slice(Math.max(line.indexOf('{'), 0)));
  const pairs = line.slice(0, 8 * LINE_LENGTH).matchAll(/(?<=^| )([\w-]{1,40})=("(?:[^"\\]|\\.)*"|\S*)/g);
  return Object.fromEntries(
    [...pairs].map(([, key = '', value = '']) => [key, value.startsWith('"') ? parseJson(value) : value]),
  );
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
