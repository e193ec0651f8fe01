// The edits shortly before an incident, in words.
import { sinceOf } from '../core/incidents/machine.ts';
import type { Change } from '../core/model/diagnosis.ts';
import type { Incident } from '../core/model/incident.ts';
import { clip, counted, plain } from '../core/text/plain.ts';
import { formatDuration, instant, MINUTE, timestamp } from '../core/text/time.ts';

const MAX_LISTED = 3;

const clockTime = (time: string): string => `${timestamp(instant(time)).slice(11, 16)} UTC`;

function edit({ manager, field }: Change): string {
  return plain(manager ? `${manager} changed ${field}` : `${field} was changed`);
}

/** Such as "It began at 14:02 UTC, a minute after argocd changed shared_preload_libraries." */
export function onset(incident: Incident): string | undefined {
  const since = sinceOf(incident);
  const change = incident.changes?.find(({ time }) => instant(time) <= instant(since));
  if (!change) return undefined;
  const minutes = Math.floor((instant(since) - instant(change.time)) / MINUTE);
  const gap =
    minutes >= 60
      ? formatDuration(minutes * MINUTE)
      : (['just', 'a minute'][minutes] ?? `${minutes} minutes`);
  return `It began at ${clockTime(since)}, ${gap} after ${edit(change)}.`;
}

export function listChanges(changes: Change[]): string {
  const value = (word: string, text: string | undefined): string =>
    text === undefined ? '' : ` ${word} "${clip(plain(text), 60)}"`;
  const lines = changes
    .slice(0, MAX_LISTED)
    .map(
      (each) => `${edit(each)}${value('from', each.from)}${value('to', each.to)} at ${clockTime(each.time)}`,
    );
  const left = changes.length - lines.length;
  return [...lines, ...(left > 0 ? [counted(left, 'more edit')] : [])].join('; ');
}
