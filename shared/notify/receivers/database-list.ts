import type { Card, Group } from './receiver.ts';

const MAX_GROUPS = 12;

/** A digest's databases, one line per namespace, cut to about `budget` characters with a command that shows the rest. */
export function databaseList(
  { groups, id, links }: Card,
  budget: number,
): { heading: string; lines: string[] }[] {
  const command = links.find(({ label }) => label === 'Audit trail')?.text ?? `pgwhy history ${id}`;
  const rest = groups.slice(MAX_GROUPS).flatMap(({ databases }) => databases);
  const shown = [...groups.slice(0, MAX_GROUPS)];
  if (rest.length > 0) shown.push({ heading: `Others (${rest.length})`, databases: rest });

  // Small groups are laid out first, so that a large one cannot crowd out another cause.
  const lines = new Map<Group, string[]>();
  let left = budget;
  for (const group of shown.toSorted((a, b) => a.databases.length - b.databases.length)) {
    const listed = list(group, left / (shown.length - lines.size), command);
    lines.set(group, listed);
    left -= listed.join('\n').length + group.heading.length;
  }
  return shown.map((group) => ({ heading: group.heading, lines: lines.get(group) ?? [] }));
}

const MAX_LINE = 2000;

function list({ databases }: Group, budget: number, command: string): string[] {
  const lines: string[] = [];
  let [used, current] = [0, ''];
  for (const [index, { namespace, name }] of databases.entries()) {
    const carriesOn = namespace === current && (lines.at(-1)?.length ?? 0) < MAX_LINE;
    const entry = carriesOn ? `, ${name}` : `${namespace}: ${name}`;
    used += entry.length + (carriesOn ? 0 : 1);
    if (used > budget) return [...lines, `and ${databases.length - index} more: ${command}`];
    lines.push(carriesOn ? `${lines.pop() ?? ''}${entry}` : entry);
    current = namespace;
  }
  return lines;
}
