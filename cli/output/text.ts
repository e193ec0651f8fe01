import { pathOf, type Finding, type Health } from '../../shared/contracts/diagnosis.ts';
import type { ClusterReport } from '../examine.ts';
import type { Paint, Style } from './colour.ts';

const styles: Record<Health, Style> = {
  Healthy: 'green',
  Progressing: 'cyan',
  Paused: 'dim',
  Degraded: 'yellow',
  Blocked: 'yellow',
  Down: 'red',
  Unknown: 'yellow',
};

/** Cause first, then the evidence, then the fix. Commands stand alone on their lines, to be pasted. */
export function clusterAsText(cluster: ClusterReport, paint: Paint): string {
  const [root, ...others] = cluster.findings;
  const verdict = root ? `${cluster.health}: ${root.cause}` : cluster.health;
  const unrecoverable = cluster.conditions.some(
    ({ type, status }) => type.endsWith('Unrecoverable') && status === 'True',
  );
  return [
    `${paint('bold', pathOf(cluster))}  ${paint(styles[cluster.health], verdict)}${unrecoverable ? paint('red', ' (unrecoverable)') : ''}`,
    `  ${cluster.summary}`,
    ...(root ? details(root, paint) : []),
    ...others.flatMap((finding) => [
      '',
      `  ${paint('bold', `Also ${finding.cause}:`)} ${finding.summary}`,
      ...details(finding, paint),
    ]),
  ].join('\n');
}

function details({ evidence, fix }: Finding, paint: Paint): string[] {
  const part = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', `  ${paint('bold', title)}`, ...lines] : [];
  return [
    ...part(
      'Evidence',
      evidence.flatMap(({ source, text }) => [`    ${paint('dim', `${source}:`)}`, `      ${text}`]),
    ),
    ...part(
      'Fix',
      fix.flatMap(({ text, command }) => [
        `    ${text}`,
        ...(command ? [`      ${paint('cyan', command)}`] : []),
      ]),
    ),
  ];
}
