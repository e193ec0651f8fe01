// PostgreSQL's own parameters, and the values that each major version takes for them.
import { closest, distance } from 'fastest-levenshtein';
import { held } from '../inventory.ts';
import { TABLE } from './table.ts';

const ROWS = new Map(Object.entries(TABLE));

export interface Definition {
  from: number;
  to: number;
  type: string;
  /** Set for a parameter that only a restart changes: its value when it is not given. */
  initial?: string;
  unit: string;
  min: number;
  max: number;
  choices: string[];
}

const definitions = new Map<string, Definition[]>();

/** As `major` defines it, or with none as each version does. */
export function definitionsOf(name: string, major?: number): Definition[] {
  const key = name.toLowerCase();
  const all = held(definitions, key, () => (ROWS.get(key) ?? []).map(parseRow));
  return major === undefined ? all : all.filter(({ from, to }) => from <= major && major <= to);
}

function parseRow(row: string): Definition {
  const [from, to, type = '', restart = '', unit = '', min, max, choices] = row.split(';');
  return {
    from: Number(from),
    to: Number(to),
    type,
    initial: restart ? restart.slice(1) : undefined,
    unit,
    min: Number(min),
    max: Number(max),
    choices: choices ? choices.split('|') : [],
  };
}

/** The name that an unknown one is probably a slip for. */
export function meantName(name: string): string | undefined {
  const near = closest(name.toLowerCase(), [...ROWS.keys()]);
  return name.length > 5 && distance(name.toLowerCase(), near) <= 2 ? near : undefined;
}

const BYTES = Object.entries({ B: 1, kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40 });
const TIMES = Object.entries({ us: 1, ms: 1e3, s: 1e6, min: 6e7, h: 3.6e9, d: 8.64e10 });

const scales = new Map<string, { units: [string, number][]; base: number }>();

/** The units that a parameter takes, and the size of its own in the smallest. */
function unitsOf(unit: string): { units: [string, number][]; base: number } {
  return held(scales, unit, () => {
    const own = unit.replace(/^\d+/, '');
    const units = own ? (BYTES.some(([name]) => name === own) ? BYTES : TIMES) : [];
    return { units, base: (parseInt(unit) || 1) * (units.find(([name]) => name === own)?.[1] ?? 1) };
  });
}

const DECIMAL = /^\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)/i;
const HEXADECIMAL = /^\s*([+-]?)0x([\da-f]+)/i;
const OCTAL = /^\s*([+-]?)0([0-7]*)(?![0-7.e])/i;

/** Rounds halves to even, as C's rint does. */
function rint(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

/** In the parameter's own unit. Like C, PostgreSQL reads an integer that begins with 0 as octal. */
export function numberOf(
  text: string,
  { type, unit }: Pick<Definition, 'type' | 'unit'>,
): number | undefined {
  const hexadecimal = HEXADECIMAL.exec(text);
  const whole = hexadecimal ?? (type === 'integer' ? OCTAL.exec(text) : null);
  const match = whole ?? DECIMAL.exec(text);
  if (!match) return undefined;
  let value = whole
    ? parseInt(`${whole[1] ?? ''}0${whole[2] ?? ''}`, hexadecimal ? 16 : 8)
    : Number(match[1]);
  const suffix = text.slice(match[0].length).trim();
  if (suffix) {
    const { units, base } = unitsOf(unit);
    const index = units.findIndex((each) => each[0] === suffix);
    const size = units[index]?.[1];
    const smaller = index > 0 ? units[index - 1]?.[1] : undefined;
    if (!size) return undefined;
    value = (smaller ? rint((value * size) / smaller) * smaller : value * size) / base;
  }
  return type === 'integer' ? rint(value) : value;
}

export function booleanOf(text: string): boolean | undefined {
  if (/^(?:t|tr|tru|true|y|ye|yes|on|1)$/i.test(text)) return true;
  return /^(?:f|fa|fal|fals|false|n|no|of|off|0)$/i.test(text) ? false : undefined;
}

/** Undefined if the parameter is not set, or is set to something that is not a size. */
export function bytesOf(name: string, text: string | undefined): number | undefined {
  const definition = definitionsOf(name).at(-1);
  const value = definition && text !== undefined ? numberOf(text, definition) : undefined;
  return definition && value !== undefined ? value * unitsOf(definition.unit).base : undefined;
}

/** The same for two spellings of one value. */
export function canonical(text: string, definition: Definition): string {
  const isNumber = definition.type === 'integer' || definition.type === 'real';
  return String((isNumber ? numberOf(text, definition) : booleanOf(text)) ?? text.toLowerCase());
}

export interface Refusal {
  /** Completes "PostgreSQL refuses it:". */
  why: string;
  /** What was probably meant. */
  meant?: string;
  /** No version to come will take it either. */
  isMalformed?: boolean;
}

export function refusalOf(name: string, text: string, definition: Definition): Refusal | undefined {
  const { type, unit, min, max, choices } = definition;
  if (type === 'string') return /^(?:log_)?timezone$/i.test(name) ? unknownZone(text) : undefined;
  if (type === 'bool') return booleanOf(text) === undefined ? { why: 'it takes on or off' } : undefined;
  if (type === 'enum') {
    if (choices.includes(text.toLowerCase())) return undefined;
    const shown = choices.filter((choice) => !/^(?:true|false|yes|no|1|0)$/.test(choice));
    const near = closest(text.toLowerCase(), shown);
    return { why: `it takes ${shown.join(', ')}`, meant: distance(text, near) <= 2 ? near : undefined };
  }
  const value = numberOf(text, definition);
  if (value === undefined) {
    const names = unitsOf(unit).units.map(([each]) => each);
    const why = unit
      ? `its units are ${names.join(', ')}, spelt exactly so`
      : 'it takes a number with no unit';
    return { why, meant: withUnitMended(text, names), isMalformed: true };
  }
  if (value >= min && value <= max) return undefined;
  return { why: `it must be from ${min} to ${max}${unit && `, in units of ${unit}`}` };
}

/** For `64mb`, Kubernetes' `64Mi` and Go's `5m`. */
function withUnitMended(text: string, units: string[]): string | undefined {
  const [, amount, written = ''] = /^\s*([\d.]{1,12})\s*([a-z]{1,12})\s*$/i.exec(text) ?? [];
  const given = written.toLowerCase();
  const unit =
    units.find((each) => each.toLowerCase() === given) ??
    (units.includes('MB')
      ? units.find((each) => each.toLowerCase() === given.replace(/(?:ib?)?$/, 'b'))
      : units.find(
          (each) => each === { m: 'min', mi: 'min', se: 's', ho: 'h', hr: 'h', da: 'd' }[given.slice(0, 2)],
        ));
  return amount && unit && !given.startsWith('mil') && !given.startsWith('mic') ? amount + unit : undefined;
}

/** Only a name of the form Area/City is judged: PostgreSQL takes many others. */
function unknownZone(text: string): Refusal | undefined {
  if (!/^(?!posix\/|right\/)[a-z]+(?:\/[a-z_-]+){1,2}$/i.test(text)) return undefined;
  try {
    new Intl.DateTimeFormat('en', { timeZone: text });
    return undefined;
  } catch {
    return { why: 'there is no such time zone' };
  }
}
