import { pathOf, type Finding } from '../../shared/core/model/diagnosis.ts';
import { clip } from '../../shared/core/text/plain.ts';
import { stepLabel } from '../../shared/core/model/step-label.ts';
import type { ClusterReport, Report } from '../report.ts';
import {
  gist,
  headline,
  isAdvice,
  isUnrecoverable,
  leftOut,
  listed,
  chooseDetailed,
  worstFirst,
} from './fleet.ts';
import { cell, fenced, inert } from './inert.ts';

/** Together these keep a fleet within the 32,767 characters that Jira takes; GitHub takes twice that. */
const TABLE_LENGTH = 12_000;
const DETAILS_LENGTH = 20_000;
const SUMMARY_LENGTH = 160;

export function reportAsMarkdown({ clusters, observedAt }: Report, isFleet: boolean): string {
  const body = isFleet ? fleetAsMarkdown(clusters) : clusters.map(clusterAsMarkdown);
  return [...body, `Diagnosed by pgwhy as of ${observedAt}.`].join('\n\n');
}

function fleetAsMarkdown(clusters: ClusterReport[]): string[] {
  const rows = fitting(listed(clusters), row, TABLE_LENGTH);
  const unlisted = clusters.slice(rows.length);
  const detailed = fitting(chooseDetailed(clusters), clusterAsMarkdown, DETAILS_LENGTH).sort(worstFirst);
  const head = ['| Database | Health | Cause | Summary |', '| --- | --- | --- | --- |'];
  return [
    `## ${headline(clusters)}`,
    ...(rows.length > 0 ? [[...head, ...rows.map(row)].join('\n')] : []),
    ...(unlisted.length > 0 ? [`Not listed: ${headline(unlisted).replace(/^.*: /, '')}.`] : []),
    ...detailed.map(clusterAsMarkdown),
    ...leftOut(clusters, detailed.length, (text) => `\`${text}\``),
  ];
}

/** As many from the beginning as fit. */
function fitting(
  clusters: ClusterReport[],
  render: (cluster: ClusterReport) => string,
  length: number,
): ClusterReport[] {
  let room = length;
  const end = clusters.findIndex((cluster) => (room -= render(cluster).length + 2) < 0);
  return clusters.slice(0, end < 0 ? undefined : end);
}

function row(cluster: ClusterReport): string {
  const { cause, summary } = gist(cluster);
  return `| ${[pathOf(cluster), cluster.health, cause, clip(summary, SUMMARY_LENGTH)].map(cell).join(' | ')} |`;
}

export function clusterAsMarkdown(cluster: ClusterReport): string {
  return [
    `## ${inert(pathOf(cluster))}: ${cluster.health}${isUnrecoverable(cluster) ? ' (unrecoverable)' : ''}`,
    inert(cluster.summary),
    ...cluster.findings.flatMap((finding) => findingAsMarkdown(finding, cluster.summary)),
  ].join('\n\n');
}

function findingAsMarkdown(finding: Finding, alreadySaid: string): string[] {
  const { cause, summary, evidence, fix } = finding;
  return [
    `### ${isAdvice(finding) ? `Advice: ${cause}` : cause}`,
    ...(summary === alreadySaid ? [] : [inert(summary)]),
    ...evidence.flatMap(({ source, text }) => [inert(`${source}:`), fenced(text, 'text')]),
    ...(fix.length > 0 ? ['**Fix**'] : []),
    ...fix.flatMap((step, index) => [
      `**${stepLabel(step, index)}** ${inert(step.text)}`,
      ...(step.command ? [fenced(step.command, 'sh')] : []),
    ]),
  ];
}
