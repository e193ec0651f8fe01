// Logs whose lines have times, in the instance manager's format.
import { ago } from './world.ts';

export const at = (minutes, line) => JSON.stringify({ ts: ago(minutes), ...JSON.parse(line) });

/** A line every `seconds`, from `from` minutes ago until `to`. `line` may be a function of the count so far. */
export function every(seconds, from, to, line) {
  const count = Math.floor(((from - to) * 60) / seconds) + 1;
  return Array.from({ length: count }, (_, index) =>
    at(from - (index * seconds) / 60, typeof line === 'function' ? line(index) : line),
  );
}
