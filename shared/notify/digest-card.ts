// The text of a digest's message: its databases grouped by cause, with one example of each.
import type { Cause } from '../core/model/causes.ts';
import type { Member } from '../core/model/delivery.ts';
import type { Finding } from '../core/model/diagnosis.ts';
import { pathOf } from '../core/model/names.ts';
import type { Ending } from '../core/model/incident.ts';
import { counted, plain } from '../core/text/plain.ts';
import { formatDuration, instant, timestamp, wholeSeconds } from '../core/text/time.ts';
import { explanation } from './cards.ts';
import type { Card, Group, Link } from './receivers/receiver.ts';

export function causesOfMember({ cause, otherCauses = [] }: Member): Cause[] {
  return [cause, ...otherCauses];
}

function groupBy(members: Member[], keysOf: (member: Member) => string[]): Group[] {
  const groups = new Map<string, Group['databases']>();
  for (const member of members) {
    for (const key of keysOf(member)) {
      const databases = groups.get(key) ?? [];
      groups.set(key, databases);
      databases.push(member.database);
    }
  }
  const byPath = new Intl.Collator('en', { numeric: true });
  return [...groups]
    .sort(([a, many], [b, others]) => others.length - many.length || byPath.compare(a, b))
    .map(([key, databases]) => ({
      heading: `${key} (${databases.length})`,
      databases: databases.sort(
        (a, b) => byPath.compare(a.namespace, b.namespace) || byPath.compare(a.name, b.name),
      ),
    }));
}

const CLOSED_AS: Record<Ending['as'], string> = {
  recovered: 'Recovered',
  paused: 'Stopped on purpose',
  deleted: 'Deleted',
  unwatched: 'No longer watched',
};

/** One database's finding, which stands for all in a digest that have its cause. */
export interface Example {
  database: Member['database'];
  finding: Finding;
}

export function digestCard(
  site: string,
  id: string,
  members: Member[],
  examples: Example[],
  links: Link[],
): Card {
  const [open, closed] = [members.filter(({ ended }) => !ended), members.filter(({ ended }) => ended)];
  const failing = groupBy(open, (member) =>
    member.escalated ? ['Went down, and told separately'] : causesOfMember(member),
  );
  const over = groupBy(closed, ({ ended }) => [CLOSED_AS[ended?.as ?? 'recovered']]);
  const down = open.filter(({ severity }) => severity === 'critical');
  const since = members.reduce((first, { joinedAt }) => Math.min(first, joinedAt), Infinity);
  const until = closed.reduce((last, { ended }) => Math.max(last, instant(ended?.at)), since);
  const unrecovered = closed.find(({ ended }) => ended?.as !== 'recovered')?.ended?.as;
  const ending = open.length > 0 ? undefined : (unrecovered ?? 'recovered');
  const listed = (groups: Group[]): string => groups.map(({ heading }) => heading).join(', ');
  const total = counted(members.length, 'database');
  return {
    site,
    id,
    title: ending
      ? `${unrecovered ? 'Closed' : 'Resolved'}: the storm of ${total} is over`
      : `Storm: ${closed.length > 0 ? `${open.length} of ${total}` : counted(open.length, 'more database')} failing`,
    summary: ending
      ? `It lasted ${formatDuration(until - since)}. ${listed(over)}.`
      : `Many failed together, so these share one digest: ${listed(failing)}.`,
    severity: down.some(({ escalated }) => !escalated) ? 'critical' : 'warning',
    ending,
    facts: [
      { label: 'Site', value: plain(site) },
      ...(ending
        ? []
        : [
            {
              label: 'Impact',
              value: `${down.length} down, ${open.length - down.length} blocked or degraded`,
            },
          ]),
      { label: 'Since', value: wholeSeconds(timestamp(since)) },
      { label: 'Digest', value: id },
    ],
    evidence: [],
    fix: ending ? [] : [{ text: 'See the evidence and the fix for each.', command: 'pgwhy diagnose -A' }],
    others: examples.map(({ database, finding }) =>
      explanation({ ...finding, summary: `For example, in ${pathOf(database)}: ${finding.summary}` }),
    ),
    links,
    groups: [...failing, ...over],
  };
}
