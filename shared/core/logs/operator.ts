// An operator writes one log for all its databases. Only the errors about one of them belong in its snapshot.
import * as z from 'zod';
import { pathOf } from '../model/names.ts';
import type { OperatorLog, Snapshot } from '../model/snapshot.ts';
import { redact } from '../text/redact.ts';
import { instant, MINUTE, timestamp } from '../text/time.ts';
import { words } from './json.ts';
import { tryJson } from '../text/json.ts';

export type Line = OperatorLog['lines'][number];
/** By `namespace/name`. */
export type OperatorErrors = Map<string, Line[]>;

/** A controller doubles its wait after each failure, up to 1,000 seconds. */
export const LONGEST_BACKOFF = 18 * MINUTE;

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

/** A line's fields that are text. Those of a nested object are named `OUTER.INNER`. */
export type Fields = Partial<Record<string, string>>;

export interface OperatorLogFormat {
  /** The `namespace/name` of the database that a line is about, or one of the paths in `otherPaths`. */
  databaseIn(fields: Fields): string | undefined;
  /** What else an error can be about that is a part of this database. */
  otherPaths?(snapshot: Snapshot): string[];
  /** The messages below the level of an error in which it says why it waits. */
  waits?: RegExp;
  /** The reason, for a line that gives it elsewhere than in `error`. */
  reasonIn?(entry: unknown): string | undefined;
  /** `KIND/NAME`, unless the line is an error about the database itself. */
  objectIn?(fields: Fields, isError: boolean): string | undefined;
}

export function operatorErrors(log: string, format: OperatorLogFormat): OperatorErrors {
  const errors: OperatorErrors = new Map();
  for (const line of log.split(/\r?\n/)) {
    const mayTell = /error/i.test(line) || format.waits?.test(line);
    const fields = mayTell ? entry.safeParse(fieldsOf(line)).data : undefined;
    if (!fields) continue;
    const at = fields.ts ?? fields.time ?? fields.timestamp ?? NaN;
    const text = [fields.msg, fields.error ?? format.reasonIn?.(fields)].filter(Boolean).join(': ');
    const isError = (fields.level ?? fields.severity)?.toLowerCase() === 'error';
    const tells = isError || format.waits?.test(fields.msg ?? '');
    if (!tells || !(at > 0 && at < 1e14) || PASSING.test(text)) continue;
    const texts = textsIn(fields);
    const path = format.databaseIn(texts);
    if (!path) continue;
    const about = format.objectIn?.(texts, isError);
    const kept = {
      time: timestamp(at),
      text: redact(text, LINE_LENGTH),
      ...(about && { about: redact(about) }),
    };
    errors.set(path, withLine(errors.get(path) ?? [], kept));
  }
  return errors;
}

/** Oldest first. */
export function linesAbout(errors: OperatorErrors, snapshot: Snapshot, format: OperatorLogFormat): Line[] {
  return [pathOf(snapshot.resource.metadata), ...(format.otherPaths?.(snapshot) ?? []).slice(0, LINES_KEPT)]
    .flatMap((path) => errors.get(path) ?? [])
    .sort((a, b) => instant(a.time) - instant(b.time));
}

/** A repeat takes the place of the line before it. Reasons to wait are frequent, and do not push errors out. */
function withLine(lines: Line[], line: Line): Line[] {
  const withoutPorts = ({ text }: Line): string => text.replace(/:\d{5}\b/g, '');
  const same = lines.find(
    (other) => other.about === line.about && withoutPorts(other) === withoutPorts(line),
  );
  const isRepeat = same && instant(line.time) - instant(same.time) <= LONGEST_BACKOFF;
  const repeated = isRepeat && {
    since: same.repeated?.since ?? same.time,
    count: (same.repeated?.count ?? 1) + 1,
  };
  const all = [...lines.filter((other) => other !== same), { ...line, ...(repeated && { repeated }) }];
  const surplus = all.filter(({ about }) => !about === !line.about).slice(0, -LINES_KEPT);
  return all.filter((each) => !surplus.includes(each));
}

function textsIn(fields: object, prefix = ''): Fields {
  const pairs = Object.entries(fields).flatMap(([key, value]: [string, unknown]): [string, string?][] => {
    if (typeof value === 'string') return [[prefix + key, value]];
    return value && typeof value === 'object' && !prefix ? Object.entries(textsIn(value, `${key}.`)) : [];
  });
  return Object.fromEntries(pairs as [string, string][]);
}

/** JSON, perhaps after a prefix, or logrus' `key=value` pairs. */
function fieldsOf(line: string): unknown {
  if (!/^(?:\S+ ){0,2}time="/.test(line)) return tryJson(line.slice(Math.max(line.indexOf('{'), 0)));
  const pairs = line.slice(0, 8 * LINE_LENGTH).matchAll(/(?<=^| )([\w-]{1,40})=("(?:[^"\\]|\\.)*"|\S*)/g);
  return Object.fromEntries(
    [...pairs].map(([, key = '', value = '']) => [key, value.startsWith('"') ? tryJson(value) : value]),
  );
}
