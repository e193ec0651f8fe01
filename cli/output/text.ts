import type { Health } from '../../shared/core/model/diagnosis.ts';
import { clip, plain } from '../../shared/core/text/plain.ts';
import { stepLabel } from '../../shared/core/model/step-label.ts';
import { titleOf } from '../candidates.ts';
import type { ClusterReport } from '../report.ts';
import { describeChanges } from './changes.ts';
import type { Paint, Style } from './colour.ts';
import {
  gist,
  headline,
  isAdvice,
  isUnrecoverable,
  leftOut,
  listed,
  chooseDetailed,
  worstFirst,
  type CommandFor,
} from './fleet.ts';
import { merged, remarksOn, type Merged } from './findings.ts';

const styles: Record<Health, Style> = {
  Healthy: 'green',
  Progressing: 'cyan',
  Paused: 'dim',
  Degraded: 'yellow',
  Blocked: 'yellow',
  Down: 'red',
  Unknown: 'yellow',
};

/** One long name does not widen every row. */
const COLUMN_WIDTH = 40;
const SHORTEST_SUMMARY = 20;

/** `clusters` come worst first. On a terminal, which has a `width`, summaries are clipped to it. */
export function fleetAsText(
  clusters: ClusterReport[],
  paint: Paint,
  width?: number,
  { now, commandFor }: { now?: number; commandFor?: CommandFor } = {},
): string {
  const rows = listed(clusters);
  const unlisted = clusters.length - rows.length;
  const detailed = chooseDetailed(clusters).sort(worstFirst);
  const rest = leftOut(clusters, detailed, commandFor);
  return [
    paint('bold', headline(clusters)),
    ...(rows.length > 0 ? [table(rows, paint, width || Infinity)] : []),
    ...(unlisted > 0 ? [`Not listed: ${unlisted} Healthy.`] : []),
    ...detailed.map((cluster) => clusterAsText(cluster, paint, now)),
    ...(rest ? [`${rest.text}\n  ${paint('cyan', plain(rest.command))}`] : []),
  ].join('\n\n');
}

function table(clusters: ClusterReport[], paint: Paint, width: number): string {
  const hasContexts = clusters.some(({ context }) => context);
  const titles = [...(hasContexts ? ['CONTEXT'] : []), 'NAMESPACE', 'NAME', 'HEALTH', 'CAUSE'];
  const rows = [
    { cells: titles, summary: 'SUMMARY', style: undefined },
    ...clusters.map((cluster) => {
      const { cause, summary } = gist(cluster);
      const cells = [
        ...(hasContexts ? [plain(cluster.context ?? '')] : []),
        cluster.namespace,
        cluster.name,
        cluster.health,
        cause || '-',
      ];
      return { cells, summary: plain(summary), style: styles[cluster.health] };
    }),
  ];
  const widths = titles.map((_, column) =>
    rows.reduce(
      (widest, { cells }) => Math.max(widest, Math.min(cells[column]?.length ?? 0, COLUMN_WIDTH)),
      0,
    ),
  );
  const room = widths.reduce((left, used) => left - used - 2, width);
  return rows
    .map(({ cells, summary, style }) => {
      const padded = cells.map((cell, column) => {
        const padding = ' '.repeat(Math.max(0, (widths[column] ?? 0) - cell.length));
        return `${style && titles[column] === 'HEALTH' ? paint(style, cell) : cell}${padding}`;
      });
      return [...padded, room < SHORTEST_SUMMARY ? '' : clip(summary, room)].join('  ').trimEnd();
    })
    .join('\n');
}

/** Cause first, then what changed, the evidence and the fix. Commands stand alone on their lines, to be pasted. */
export function clusterAsText(cluster: ClusterReport, paint: Paint, now?: number): string {
  const part = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', `  ${paint('bold', title)}`, ...lines] : [];
  const about = (finding: Merged): string[] => remarksOn(finding, now).map((line) => `  ${plain(line)}`);
  const details = ({ evidence, fix, fixNote }: Merged): string[] => [
    ...part(
      'Evidence',
      evidence.flatMap(({ source, text }) => [
        `    ${paint('dim', `${plain(source)}:`)}`,
        `      ${plain(text)}`,
      ]),
    ),
    ...part('Fix', [
      ...fix.flatMap((step, index) => [
        `    ${paint(step.risk === 'destructive' ? 'red' : step.risk === 'disruptive' ? 'yellow' : 'dim', stepLabel(step, index))} ${plain(step.text)}`,
        ...(step.command ? [`       ${paint('cyan', plain(step.command))}`] : []),
      ]),
      ...(fixNote ? [`    ${plain(fixNote)}`] : []),
    ]),
  ];

  const findings = merged(cluster.findings);
  const root = findings.find((finding) => !isAdvice(finding));
  const verdict = root ? `${cluster.health}: ${root.cause}` : cluster.health;
  const changes = part(
    'Changed just before',
    describeChanges(cluster).map((line) => `    ${plain(line)}`),
  );
  return [
    `${paint('bold', titleOf(cluster))}  ${paint(styles[cluster.health], verdict)}${isUnrecoverable(cluster) ? paint('red', ' (unrecoverable)') : ''}`,
    `  ${plain(cluster.summary)}`,
    ...(root ? [...about(root), ...changes, ...details(root)] : []),
    ...findings
      .filter((finding) => finding !== root)
      .flatMap((finding) => [
        '',
        `  ${paint('bold', isAdvice(finding) ? `Advice (${finding.cause}):` : `Also ${finding.cause}:`)} ${plain(finding.summary)}`,
        ...about(finding),
        ...details(finding),
      ]),
  ].join('\n');
}
