// Warnings about a configuration that is valid but probably a mistake.
import { databaseCause } from '../../core/model/causes.ts';
import { health, isFailing } from '../../core/model/diagnosis.ts';
import type { Matcher, Silence } from './routes.ts';

export function warningsOf({ silences }: { silences: Silence[] }): string[] {
  return silences.flatMap(({ match, exclude, receivers, from, until }, index) => {
    if (until || exclude || !matchesEveryDatabase(match)) return [];
    const muted = `${receivers?.join(', ') ?? 'every receiver'} for ever${from ? `, from ${from}` : ''}`;
    return `silences.${index} matches every database and has no end, so it mutes ${muted}; give it an until or a narrower match, or remove it`;
  });
}

/** A label's pattern always leaves something out, since even `*` needs the label to be there. */
function matchesEveryDatabase(match: Matcher): boolean {
  const isAny = (patterns?: string[]): boolean => patterns?.some((each) => /^\*+$/.test(each)) ?? true;
  const hasAll = (listed: string[] | undefined, all: string[]): boolean =>
    !listed || all.every((each) => listed.includes(each));
  return (
    [match.site, match.namespace, match.name].every(isAny) &&
    Object.keys({ ...match.labels, ...match.namespaceLabels }).length === 0 &&
    hasAll(match.health, health.options.filter(isFailing)) &&
    hasAll(match.severity, ['warning', 'critical']) &&
    hasAll(match.cause, databaseCause.options)
  );
}
