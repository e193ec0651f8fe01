import { stepLabel } from '../../shared/core/model/step-label.ts';
import {
  LEVELS,
  type CheckedDatabase,
  type CheckReport,
  type Level,
  type Risk,
} from '../../shared/core/risks/risk.ts';
import { counted, plain } from '../../shared/core/text/plain.ts';
import { titleOf } from '../candidates.ts';
import type { Paint, Style } from './colour.ts';

const styles: Record<Level, Style> = { high: 'red', medium: 'yellow', low: 'cyan' };

/** Such as `1 high, 2 medium, 1 accepted`. */
export function tally(clusters: CheckedDatabase[]): string {
  const risks = clusters.flatMap((cluster) => cluster.risks);
  const counts = [...LEVELS, 'accepted'].flatMap((title) => {
    const { length } = risks.filter(({ level, accepted }) => (accepted ? 'accepted' : level) === title);
    return length > 0 ? [`${length} ${title}`] : [];
  });
  const isPartial = clusters.some(({ unchecked }) => unchecked.length > 0);
  return counts.join(', ') || (isPartial ? 'no risk in what could be checked' : 'no risks');
}

/** What was assumed or left unchecked. In a fleet, the same words are said once. */
export function caveats(clusters: CheckedDatabase[]): string[] {
  const holders = new Map<string, string[]>();
  for (const cluster of clusters) {
    const { assumed, unchecked } = cluster;
    for (const line of [
      ...unchecked.map(({ what, reason }) => `Unchecked: ${what} (${reason})`),
      ...assumed.map((text) => `Assumed: ${text}`),
    ])
      if (!holders.get(line)?.push(titleOf(cluster))) holders.set(line, [titleOf(cluster)]);
  }
  return [...holders].map(([line, names]) => {
    const whom = names.length > 3 ? counted(names.length, 'database') : names.join(', ');
    return clusters.length > 1 ? `${line}, for ${whom}.` : `${line}.`;
  });
}

export function risksAsText({ clusters }: CheckReport, footer: string[], paint: Paint): string {
  const isFleet = clusters.length > 1;
  const notes = [...caveats(clusters), ...footer].map((line) => paint('dim', plain(line)));
  return [
    ...clusters
      .filter(({ risks }) => !isFleet || risks.length > 0)
      .map((cluster) => clusterAsText(cluster, paint)),
    ...(notes.length > 0 ? [notes.join('\n')] : []),
    ...(isFleet ? [paint('bold', `${counted(clusters.length, 'database')}: ${tally(clusters)}`)] : []),
  ].join('\n\n');
}

function clusterAsText(cluster: CheckedDatabase, paint: Paint): string {
  const head = `${paint('bold', titleOf(cluster))}  ${tally([cluster])}${cluster.file ? paint('dim', `  (${plain(cluster.file)})`) : ''}`;
  return [head, ...cluster.risks.map((risk) => riskAsText(risk, paint))].join('\n\n');
}

/** Commands stand alone on their lines, to be pasted. */
function riskAsText({ id, level, summary, evidence, fix, accepted }: Risk, paint: Paint): string {
  if (accepted)
    return `  ${paint('dim', `accepted ${id} (${level}):`)} ${plain(summary)}\n    ${paint('dim', `On ${accepted.on}:`)} ${plain(accepted.reason)}`;
  return [
    `  ${paint(styles[level], level)} ${paint('bold', `${id}:`)} ${plain(summary)}`,
    ...evidence.map(({ source, text }) => `    ${paint('dim', `${plain(source)}:`)} ${plain(text)}`),
    ...fix.flatMap((step, index) => [
      `    ${paint(step.risk === 'disruptive' ? 'yellow' : 'dim', stepLabel(step, index))} ${plain(step.text)}`,
      ...(step.command ? [`       ${paint('cyan', plain(step.command))}`] : []),
    ]),
  ].join('\n');
}
