import { createdAt } from '../../model/pods.ts';
import type { Backup } from './schemas.ts';

/** A phase that a newer operator may add counts as unfinished, as it does for the operator's own schedules. */
export function outcomeOf({ status: { phase } }: Backup): 'completed' | 'failed' | 'unfinished' {
  if (phase === 'completed') return phase;
  return phase === 'failed' || phase === 'invalid backup definition' ? 'failed' : 'unfinished';
}

/** The operator's default. */
export function methodOf({ spec }: { spec: { method?: string | null } }): string {
  return spec.method ?? 'barmanObjectStore';
}

const UNFINISHED_KEPT = 3;

/** Out of perhaps hundreds: the newest success and failure of each method, and a few that have not finished. */
export function relevantBackups(all: Backup[]): Backup[] {
  const oldestFirst = all.toSorted(
    (a, b) => createdAt(a) - createdAt(b) || a.metadata.name.localeCompare(b.metadata.name),
  );
  const kept = new Map<string, Backup[]>();
  for (const backup of oldestFirst) {
    const isFinished = outcomeOf(backup) !== 'unfinished';
    const key = `${methodOf(backup)}/${backup.status.phase ?? ''}`;
    kept.set(key, isFinished ? [backup] : [...(kept.get(key) ?? []), backup].slice(0, UNFINISHED_KEPT));
  }
  const telling = new Set([...kept.values()].flat());
  return oldestFirst.filter((backup) => telling.has(backup));
}
