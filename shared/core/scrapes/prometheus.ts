// Picks a few series out of Prometheus' text format. A whole parse would cost more than fetching the reply does.
import { redact } from '../text/redact.ts';

export interface Series {
  labels: string;
  value: number;
}

const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

/** `names` are patterns, and may look ahead at the labels. A newline is found sooner than the start of a line is. */
export function seriesPattern(names: string[]): RegExp {
  return new RegExp(String.raw`\n(${names.join('|')})(?:\{(.*)\})?[ \t]+(\S+)`, 'g');
}

/** By name. A series whose value is not a finite number is left out. */
export function seriesIn(body: string, pattern: RegExp): Map<string, Series[]> {
  const found = new Map<string, Series[]>();
  for (const [, name = '', labels = '', text] of `\n${body}`.matchAll(pattern)) {
    const series = { labels, value: Number(text) };
    if (Number.isFinite(series.value) && !found.get(name)?.push(series)) found.set(name, [series]);
  }
  return found;
}

const unescaped = (value: string): string =>
  value.replace(/\\(.)/g, (_, escaped: string) => (escaped === 'n' ? ' ' : escaped));

/** The value is a copy: a slice would keep the whole reply in memory. */
export function labelOf({ labels }: Series, name: string): string {
  const start = `,${labels}`.indexOf(`,${name}="`);
  const value = start < 0 ? '' : /^(?:[^"\\]|\\.)*/.exec(labels.slice(start + name.length + 2))?.[0];
  return Buffer.from(unescaped(value ?? '')).toString();
}

/** Only the series that the pattern picks, with every label redacted. */
export function redactedSeries(body: string, pattern: RegExp): string {
  const escaped = (value: string): string => redact(unescaped(value)).replace(/["\\]/g, '\\$&');
  const lines = [...`\n${body}`.matchAll(pattern)].map(([, name = '', labels = '', value = '']) => {
    const kept = [...labels.matchAll(LABEL)].map(([, key = '', text = '']) => `${key}="${escaped(text)}"`);
    return `${name}${kept.length > 0 ? `{${kept.join()}}` : ''} ${Number(value)}\n`;
  });
  return lines.join('');
}
