import { clip } from '../../shared/core/text/plain.ts';
import { stepLabel } from '../../shared/core/model/step-label.ts';
import { titleOf } from '../candidates.ts';
import type { ClusterReport, Report } from '../report.ts';
import { describeChanges } from './changes.ts';
import { merged, remarksOn, type Merged } from './findings.ts';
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
import { cell, fenced, inert } from './inert.ts';

/** Together these keep a fleet within the 32,767 characters that Jira takes; GitHub takes twice that. */
const TABLE_LENGTH = 12_000;
const DETAILS_LENGTH = 20_000;
const SUMMARY_LENGTH = 160;

export function reportAsMarkdown(
  { clusters, observedAt, unreadContexts = [] }: Report,
  isFleet: boolean,
  commandFor?: CommandFor,
): string {
  // A ticket must not pass for the whole fleet's state.
  const gaps = unreadContexts.map(
    ({ context, reason }) => `**Not read:** ${inert(`context ${context}: ${clip(reason, SUMMARY_LENGTH)}`)}`,
  );
  const room = DETAILS_LENGTH - gaps.join('\n\n').length;
  const body =
    isFleet && clusters.length > 0
      ? fleetAsMarkdown(clusters, room, commandFor)
      : clusters.map(clusterAsMarkdown);
  return [...gaps, ...body, `Diagnosed by pgwhy as of ${observedAt}.`].join('\n\n');
}

function fleetAsMarkdown(clusters: ClusterReport[], room: number, commandFor?: CommandFor): string[] {
  const rows = fitting(listed(clusters), row, TABLE_LENGTH);
  const unlisted = clusters.slice(rows.length);
  const detailed = fitting(chooseDetailed(clusters), clusterAsMarkdown, room).sort(worstFirst);
  const rest = leftOut(clusters, detailed, commandFor);
  const head = ['| Database | Health | Cause | Summary |', '| --- | --- | --- | --- |'];
  return [
    `## ${headline(clusters)}`,
    ...(rows.length > 0 ? [[...head, ...rows.map(row)].join('\n')] : []),
    ...(unlisted.length > 0 ? [`Not listed: ${headline(unlisted).replace(/^.*: /, '')}.`] : []),
    ...detailed.map(clusterAsMarkdown),
    ...(rest ? [rest.text, fenced(rest.command, 'sh')] : []),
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
  return `| ${[titleOf(cluster), cluster.health, cause, clip(summary, SUMMARY_LENGTH)].map(cell).join(' | ')} |`;
}

export function clusterAsMarkdown(cluster: ClusterReport): string {
  const changes = describeChanges(cluster).map((line) => `- ${inert(line)}`);
  return [
    `## ${inert(titleOf(cluster))}: ${cluster.health}${isUnrecoverable(cluster) ? ' (unrecoverable)' : ''}`,
    inert(cluster.summary),
    ...(changes.length > 0 ? ['**Changed just before**', changes.join('\n')] : []),
    ...merged(cluster.findings).flatMap((finding) => findingAsMarkdown(finding, cluster.summary)),
  ].join('\n\n');
}

function findingAsMarkdown(finding: Merged, alreadySaid: string): string[] {
  const { cause, summary, evidence, fix, fixNote } = finding;
  return [
    `### ${isAdvice(finding) ? `Advice: ${cause}` : cause}`,
    ...(summary === alreadySaid ? [] : [inert(summary)]),
    ...remarksOn(finding).map(inert),
    ...evidence.flatMap(({ source, text }) => [inert(`${source}:`), fenced(text, 'text')]),
    ...(fix.length > 0 ? ['**Fix**'] : []),
    ...fix.flatMap((step, index) => [
      `**${stepLabel(step, index)}** ${inert(step.text)}`,
      ...(step.command ? [fenced(step.command, 'sh')] : []),
    ]),
    ...(fixNote ? [inert(fixNote)] : []),
  ];
}
