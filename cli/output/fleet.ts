// What to show of many databases, and in which order. Text and Markdown share it.
import type { Finding, Health } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { counted } from '../../shared/core/text/plain.ts';
import type { ClusterReport } from '../report.ts';
import { diagnoseAlone } from './commands.ts';

const WORST_FIRST: Health[] = ['Down', 'Blocked', 'Degraded', 'Unknown', 'Progressing', 'Paused', 'Healthy'];
/** In a larger fleet, databases with nothing to report are only counted. */
const LISTED_IN_FULL = 50;
const DETAILED = 20;

export function isAdvice({ severity }: Finding): boolean {
  return severity === 'info';
}

export function rootOf({ findings }: ClusterReport): Finding | undefined {
  return findings.find((finding) => !isAdvice(finding));
}

export function isUnrecoverable({ conditions }: ClusterReport): boolean {
  return conditions.some(({ type, status }) => type.endsWith('Unrecoverable') && status === 'True');
}

export function worstFirst(a: ClusterReport, b: ClusterReport): number {
  return (
    WORST_FIRST.indexOf(a.health) - WORST_FIRST.indexOf(b.health) ||
    Number(isUnrecoverable(b)) - Number(isUnrecoverable(a)) ||
    Number(b.findings.length > 0) - Number(a.findings.length > 0) ||
    pathOf(a).localeCompare(pathOf(b), 'en', { numeric: true }) ||
    (a.context ?? '').localeCompare(b.context ?? '', 'en')
  );
}

export function headline(clusters: ClusterReport[]): string {
  const counts = WORST_FIRST.flatMap((health) => {
    const { length } = clusters.filter((cluster) => cluster.health === health);
    return length > 0 ? [`${length} ${health}`] : [];
  });
  return `${counted(clusters.length, 'database')}: ${counts.join(', ')}`;
}

export function listed(clusters: ClusterReport[]): ClusterReport[] {
  return clusters.length <= LISTED_IN_FULL
    ? clusters
    : clusters.filter(({ health, findings }) => health !== 'Healthy' || findings.length > 0);
}

/** The table's last two columns. */
export function gist(cluster: ClusterReport): { cause: string; summary: string } {
  const root = rootOf(cluster);
  const [advice] = cluster.findings;
  if (!root && advice && cluster.health === 'Healthy')
    return { cause: `${advice.cause} (advice)`, summary: advice.summary };
  const cause = root ? `${root.cause}${isUnrecoverable(cluster) ? ' (unrecoverable)' : ''}` : '';
  return { cause, summary: cluster.summary };
}

export function hasDetails({ health, findings }: ClusterReport): boolean {
  return findings.length > 0 || health === 'Unknown';
}

/** The worst of each cause comes first, so that one failure across the fleet does not crowd out the others. */
export function chooseDetailed(clusters: ClusterReport[]): ClusterReport[] {
  const causes = new Set<string>();
  const [firsts, repeats]: [ClusterReport[], ClusterReport[]] = [[], []];
  for (const cluster of clusters.filter(hasDetails)) {
    const { cause } = gist(cluster);
    (causes.has(cause) ? repeats : firsts).push(cluster);
    causes.add(cause);
  }
  return [...firsts, ...repeats].slice(0, DETAILED);
}

/** Gives the command that diagnoses one database. */
export type CommandFor = (cluster: ClusterReport) => string;

/** The sentence under a fleet whose details were cut, and the command that it ends with. */
export function leftOut(
  clusters: ClusterReport[],
  shown: ClusterReport[],
  commandFor: CommandFor = (cluster) => diagnoseAlone({}, cluster),
): { text: string; command: string } | undefined {
  const rest = clusters.filter((cluster) => hasDetails(cluster) && !shown.includes(cluster));
  return (
    rest[0] && {
      text: `The details of ${counted(rest.length, 'more database')} are left out. JSON output has them all. To see the next:`,
      command: commandFor(rest[0]),
    }
  );
}
