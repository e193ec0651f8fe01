import { pathOf, type Finding } from '../../shared/contracts/diagnosis.ts';
import type { ClusterReport } from '../examine.ts';

export function clusterAsMarkdown(cluster: ClusterReport): string {
  const heading = `## ${inert(pathOf(cluster))}: ${cluster.health}`;
  return [
    heading,
    ...(cluster.findings.length > 0 ? cluster.findings.flatMap(findingAsMarkdown) : [inert(cluster.summary)]),
  ].join('\n\n');
}

function findingAsMarkdown({ cause, summary, evidence, fix }: Finding): string[] {
  return [
    `### ${cause}`,
    inert(summary),
    ...evidence.flatMap(({ source, text }) => [`${inert(source)}:`, fenced(text, 'text')]),
    '**Fix**',
    ...fix.flatMap(({ text, command }) => [inert(text), ...(command ? [fenced(command, 'sh')] : [])]),
  ];
}

/** A backslash does not stop a mention or a bare link in a ticket; only a code span does. */
function inert(text: string): string {
  return text
    .split(' ')
    .map((word) =>
      /[@#`]|:\/\/|www\./.test(word)
        ? `\`${word.replaceAll('`', "'")}\``
        : word.replace(/[\\*_[\]<>|~&]/g, '\\$&'),
    )
    .join(' ');
}

function fenced(text: string, language: string): string {
  const fence = '`'.repeat(Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
