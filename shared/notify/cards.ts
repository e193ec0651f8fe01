// The text of an incident's messages. Each receiver puts it into its own markup.
import { sinceOf } from '../core/incidents/machine.ts';
import type { Cause } from '../core/model/causes.ts';
import type { NotifyReason } from '../core/model/delivery.ts';
import type { Finding, Health } from '../core/model/diagnosis.ts';
import { pathOf } from '../core/model/names.ts';
import { describeSilence } from '../core/incidents/on-call.ts';
import type { Ending, Incident } from '../core/model/incident.ts';
import { causesOf } from '../core/model/findings.ts';
import { counted, plain } from '../core/text/plain.ts';
import { stepLabel } from '../core/model/step-label.ts';
import { formatDuration, instant, wholeSeconds } from '../core/text/time.ts';
import { listChanges, onset } from './changes.ts';
import type { Card, Explanation, Link, Message } from './receivers/receiver.ts';

const ENDINGS: Record<Ending['as'], string> = {
  recovered: 'has recovered',
  paused: 'was stopped on purpose',
  deleted: 'was deleted',
  unwatched: 'is no longer watched',
};

const IMPACTS: Partial<Record<Health, string>> = {
  Down: 'no primary serves',
  Blocked: 'it has never served',
  Degraded: 'it serves, with a problem',
  Unknown: 'its databases are not watched',
};

const nameOf = (site: string, { database }: Incident): string =>
  database ? pathOf(database) : `Site ${site}`;

/** `wording` has %s for the database's state. */
function headline(site: string, incident: Incident, wording = '%s'): string {
  const state = incident.database ? incident.health.toLowerCase() : 'out of sight';
  return `${nameOf(site, incident)} is ${wording.replace('%s', state)}: ${causesOf(incident).join(', ')}`;
}

export function explanation({ cause, summary, evidence, fix }: Finding): Explanation {
  return {
    cause,
    summary: plain(summary),
    evidence: evidence.map(({ source, text }) => ({ source: plain(source), text: plain(text) })),
    fix: fix.map((step, index) => ({
      text: `${stepLabel(step, index)} ${plain(step.text)}`,
      command: step.command && plain(step.command),
    })),
  };
}

function outcome(incident: Incident, ending: Ending): string {
  const { startedAt, otherFindings, relapses } = incident;
  const [causes, is, was] = [
    causesOf(incident).join(', '),
    ...(otherFindings ? ['are', 'were'] : ['is', 'was']),
  ];
  const lasted = formatDuration(instant(ending.at) - instant(startedAt));
  return ending.as === 'recovered'
    ? `${causes} ${is} over after ${lasted}${relapses ? ` and ${counted(relapses, 'relapse')}` : ''}. ${plain(ending.summary)}`
    : `${causes} had lasted ${lasted} and ${was} not seen to be mended.`;
}

function onCallFacts({ acknowledgement, silence, ending }: Incident): Card['facts'] {
  const facts: Card['facts'] = [];
  if (acknowledgement) {
    const { by, at, isOutdated } = acknowledgement;
    const value = `by ${plain(by)} at ${wholeSeconds(at)}${isOutdated ? ', before it got worse' : ''}`;
    facts.push({ label: 'Acknowledged', value });
  }
  if (silence && !ending) facts.push({ label: 'Silenced', value: plain(describeSilence(silence)) });
  return facts;
}

export function incidentCard(site: string, incident: Incident, links: Link[]): Card {
  const { id, database, health, finding, otherFindings, formerCauses, ending, flapping, changes } = incident;
  const { summary: what, evidence, fix } = explanation(finding);
  const summary = [what, onset(incident) ?? []].flat().join(' ');
  const impact = `${health}${IMPACTS[health] ? `, ${IMPACTS[health]}` : ''} (${finding.severity})`;
  return {
    site,
    id,
    title: ending
      ? `${ending.as === 'recovered' ? 'Resolved' : 'Closed'}: ${nameOf(site, incident)} ${ENDINGS[ending.as]}`
      : headline(site, incident, flapping ? 'flapping' : '%s'),
    summary: ending ? `${outcome(incident, ending)} It was: ${summary}` : summary,
    severity: finding.severity,
    ending: ending?.as,
    facts: [
      { label: 'Site', value: plain(site) },
      ...(database ? [{ label: 'Database', value: pathOf(database) }] : []),
      { label: ending ? 'Impact was' : 'Impact', value: impact },
      { label: 'Cause', value: causesOf(incident).join(', ') },
      ...(formerCauses ? [{ label: 'No longer a cause', value: formerCauses.join(', ') }] : []),
      { label: 'Since', value: wholeSeconds(sinceOf(incident)) },
      ...(changes ? [{ label: 'Changed before', value: listChanges(changes) }] : []),
      ...onCallFacts(incident),
      { label: 'Incident', value: id },
    ],
    evidence,
    fix,
    others: otherFindings?.map(explanation),
    links,
    groups: [],
    incident,
  };
}

/** Lists new and ended causes. Empty if one cause replaced another, since the title shows that. */
function changeOfCauses(incident: Incident, known: Cause[]): string {
  const causes = causesOf(incident);
  if (known.length === 0 || (known.length === 1 && causes.length === 1)) return '';
  const listed = (label: string, some: Cause[]): string =>
    some.length > 0 ? `${label}: ${some.join(', ')}. ` : '';
  const [added, ended] = [
    causes.filter((each) => !known.includes(each)),
    known.filter((each) => !causes.includes(each)),
  ];
  return listed('New cause', added) + listed('No longer a cause', ended);
}

/** `known` has the causes that the receiver was last told of. */
export function incidentNews(
  card: Card,
  incident: Incident,
  reason: NotifyReason,
  now: number,
  known: Cause[] = [],
): Message['news'] {
  const { site, title, summary } = card;
  if (incident.ending) return { title, text: outcome(incident, incident.ending) };
  if (reason === 'reminded') {
    const lasted = formatDuration(now - instant(sinceOf(incident)));
    return {
      title: incident.flapping ? title : headline(site, incident, 'still %s'),
      text: `It began ${lasted} ago. ${plain(incident.finding.summary)}`,
    };
  }
  if (incident.flapping && reason !== 'changed')
    return { title, text: `Only a new cause, or a recovery that lasts, will be told. ${summary}` };
  if (reason === 'reopened') return { title: headline(site, incident, '%s again'), text: summary };
  return { title: headline(site, incident), text: changeOfCauses(incident, known) + summary };
}
