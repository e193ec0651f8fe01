// A resource's spec in a form that can be compared with an earlier one and shown, since it holds no secret.
import { createHmac, randomBytes } from 'node:crypto';
import type { FieldChange } from '../model/diagnosis.ts';

/** Each leaf is a value as it is shown, or a mark that stands for a withheld one. */
export interface Settings {
  [key: string]: string | Settings | undefined;
}

export const UNSET = '(unset)';
const WITHHELD = '#';

/** It never leaves the process, so a mark cannot be used to test guesses at a password. */
const MARK_KEY = randomBytes(16);

const MOST_KEYS = 300;
const DEEPEST = 7;
const KEY = /^[A-Za-z][\w./-]{0,99}$/;

/** Not even a number under these is shown, nor the keys of a map. */
const SECRET =
  /pass|secret|token|credential|key$|^env|^ldap$|^connectionParameters$|[a-z]Annotations$|^inherited/i;
/** An application's own parameter, such as `app.jwt`, can hold anything. */
const CUSTOM_PARAMETER = /^(?!pg_stat_statements\.|auto_explain\.|timescaledb\.|pgaudit\.)\w+\.[\w.]+$/;
const AMOUNT = /^(?:-?\d{1,15}(?:\.\d{1,9})? ?(?:[kKMGT]i?B?|B|[um]?s|m|min|h|d)?|on|off|true|false)$/;
/** The only fields whose text is shown. All other text may be SQL, a connection string or a line of pg_hba. */
const SHOWN =
  /^(?:image|imageName|dockerImage|imagePullPolicy|storageClass|storageClassName|priorityClassName|podPriorityClassName|\w+_preload_libraries|wal_level|huge_pages|synchronous_commit|timezone|lc_\w+|ssl_m\w\w_protocol_version|method|dataDurability|primaryUpdate\w+|podAntiAffinityType|logLevel|cnpg\.io\/\w+|kubectl\.kubernetes\.io\/restartedAt)$/;
const WORDS = /^[\w.,:/ $+*"[\]-]{0,200}(?:@sha256:[\da-f]{64})?$/;

export function settingsOf(value: unknown, key = '', depth = 0): Settings[string] {
  if (value === null || value === undefined) return undefined;
  const isSecret = typeof value !== 'boolean' && (SECRET.test(key) || CUSTOM_PARAMETER.test(key));
  if (typeof value === 'object' && !Array.isArray(value)) {
    const entries = Object.entries(value);
    const isPlain = entries.length <= MOST_KEYS && entries.every(([name]) => KEY.test(name));
    if (isSecret || depth === DEEPEST || !isPlain) return markOf(value);
    return Object.fromEntries(entries.map(([name, child]) => [name, settingsOf(child, name, depth + 1)]));
  }
  const items: unknown[] = [value].flat();
  if (items.length === 0) return undefined;
  if (isSecret || items.some((item) => typeof item === 'object')) return markOf(value);
  const text = items.join();
  return (SHOWN.test(key) ? WORDS : AMOUNT).test(text) ? text : markOf(value);
}

function markOf(value: unknown): string {
  return WITHHELD + createHmac('sha256', MARK_KEY).update(JSON.stringify(value)).digest('base64').slice(0, 6);
}

/** Undefined for a value that is withheld, and for a map. */
export function shown(setting: Settings[string]): string | undefined {
  if (setting === undefined) return UNSET;
  return typeof setting === 'string' && !setting.startsWith(WITHHELD) ? setting : undefined;
}

export function childOf(setting: Settings[string], key: string): Settings[string] {
  return typeof setting === 'object' && Object.hasOwn(setting, key) ? setting[key] : undefined;
}

export function differences(before: Settings[string], after: Settings[string], field = ''): FieldChange[] {
  if (before === after) return [];
  if (typeof before === 'string' || typeof after === 'string')
    return [{ field, from: shown(before), to: shown(after) }];
  return Object.keys({ ...after, ...before }).flatMap((key) =>
    differences(childOf(before, key), childOf(after, key), field ? `${field}.${key}` : key),
  );
}
