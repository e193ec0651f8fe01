// The risks as a comment on a pull request.
import { stepLabel } from '../../shared/core/model/step-label.ts';
import {
  urgencyOf,
  type CheckedDatabase,
  type CheckReport,
  type Risk,
} from '../../shared/core/risks/risk.ts';
import { clip, counted } from '../../shared/core/text/plain.ts';
import { titleOf } from '../candidates.ts';
import { describeUnread } from '../contexts.ts';
import type { Locate } from '../dump/lines.ts';
import { caveats, tally } from './check-text.ts';
import { cell, fenced, inert } from './inert.ts';

/** Together these keep a comment within the 65,536 characters that GitHub takes. */
const LENGTHS = { table: 20_000, details: 35_000, caveats: 5000 };

type Found = [CheckedDatabase, Risk];

/** As many from the beginning as fit. */
function fitting<Item>(items: Item[], render: (item: Item) => string, length: number): string[] {
  const kept: string[] = [];
  for (const item of items) {
    const text = render(item);
    if ((length -= text.length + 2) < 0) break;
    kept.push(text);
  }
  return kept;
}

export function risksAsMarkdown(
  { clusters, unreadContexts = [] }: CheckReport,
  footer: string[],
  locate: Locate,
): string {
  const gaps = unreadContexts.map((unread) => `**Unchecked:** ${inert(clip(describeUnread(unread), 200))}`);
  if (clusters.length === 0) return ['## pgwhy check: no database', ...gaps].join('\n\n');
  const found = clusters
    .flatMap((cluster) => cluster.risks.map((risk): Found => [cluster, risk]))
    .sort(([, a], [, b]) => urgencyOf(a) - urgencyOf(b));
  const row = ([cluster, { id, level, accepted, location }]: Found): string => {
    const at = locate(cluster.namespace, location);
    const cells = [
      titleOf(cluster),
      id,
      accepted ? `${level}, accepted: ${accepted.reason}` : level,
      at ? `${at.file}:${at.line}` : 'live',
    ];
    return `| ${cells.map(cell).join(' | ')} |`;
  };
  const open = found.filter(([, { accepted }]) => !accepted);
  const rows = fitting(found, row, LENGTHS.table);
  const details = fitting(open, detail, LENGTHS.details);
  const notes = fitting([...caveats(clusters), ...footer], (line) => `- ${inert(line)}`, LENGTHS.caveats);
  return [
    `## pgwhy check of ${counted(clusters.length, 'database')}: ${tally(clusters)}`,
    ...gaps,
    ...(rows.length > 0
      ? [['| Database | Risk | Level | Where |', '| --- | --- | --- | --- |', ...rows].join('\n')]
      : []),
    ...details,
    ...(rows.length < found.length || details.length < open.length
      ? ['There is no room for the rest here; `-o text` shows all.']
      : []),
    ...(notes.length > 0 ? [notes.join('\n')] : []),
  ].join('\n\n');
}

function detail([cluster, { id, level, summary, evidence, fix }]: Found): string {
  return [
    `### ${inert(titleOf(cluster))}: ${id} (${level})`,
    inert(summary),
    ...evidence.flatMap(({ source, text }) => [inert(`${source}:`), fenced(text, 'text')]),
    ...fix.flatMap((step, index) => {
      // The fields to set are code, whatever they hold.
      const [words = '', fields] = step.text.split(/(?<= In the manifest|Add this manifest)[,:] /);
      const code = step.command
        ? [fenced(step.command, 'sh')]
        : fields
          ? [fenced(fields.replace(/\.$/, ''), 'text')]
          : [];
      return [`**${stepLabel(step, index)}** ${inert(fields ? `${words}:` : words)}`, ...code];
    }),
  ].join('\n\n');
}
