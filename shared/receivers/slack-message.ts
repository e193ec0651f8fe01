// Text from a cluster goes only into plain_text objects and preformatted blocks, which Slack does not interpret.
import type { KnownBlock } from '@slack/web-api';
import { pathOf } from '../contracts/diagnosis.ts';
import type { Ending, Incident } from '../contracts/incident.ts';
import { clip } from '../text/plain.ts';
import { formatDuration, instant, wholeSeconds } from '../text/time.ts';
import type { Message } from './receiver.ts';

export interface SlackMessage {
  text: string;
  blocks: KnownBlock[];
}

const endings: Record<Ending['as'], string> = {
  recovered: 'has recovered',
  paused: 'was stopped on purpose',
  deleted: 'was deleted',
  unwatched: 'is no longer watched',
};

/** The incident as it stands. */
export function card({ site, incident }: Message): SlackMessage {
  const { finding, ending } = incident;
  const summary = ending ? `${outcome(incident, ending)} It was: ${finding.summary}` : finding.summary;
  const details = ending
    ? []
    : [
        ...finding.evidence.slice(0, 2).flatMap(({ source, text }) => [context(source), preformatted(text)]),
        ...finding.fix
          .slice(0, 3)
          .flatMap(({ text, command }) => [section(text), ...(command ? [preformatted(command)] : [])]),
      ];
  return {
    text: fallback(`${title(site, incident)} (${site}). ${summary}`),
    blocks: [
      {
        type: 'header',
        text: {
          type: 'plain_text',
          text: clip(`${icon(incident)} ${title(site, incident)}`, 150),
          emoji: false,
        },
      },
      section(summary),
      ...details,
      context(`${site} · since ${wholeSeconds(incident.startedAt)} · incident ${incident.id}`),
    ],
  };
}

/** A short reply for the thread under the card. */
export function reply({ site, incident }: Message): SlackMessage {
  const { finding, ending } = incident;
  const text = `${icon(incident)} ${title(site, incident)}. ${ending ? outcome(incident, ending) : finding.summary}`;
  return { text: fallback(text), blocks: [section(text)] };
}

function title(site: string, { database, ending, health, finding }: Incident): string {
  const subject = database ? pathOf(database) : `Site ${site}`;
  if (!ending) return `${subject} is ${database ? health.toLowerCase() : 'out of sight'}: ${finding.cause}`;
  return `${ending.as === 'recovered' ? 'Resolved' : 'Closed'}: ${subject} ${endings[ending.as]}`;
}

function outcome({ startedAt, finding }: Incident, ending: Ending): string {
  const lasted = formatDuration(instant(ending.at) - instant(startedAt));
  return ending.as === 'recovered'
    ? `${finding.cause} is over after ${lasted}. ${ending.summary}`
    : `${finding.cause} had lasted ${lasted} and was not seen to be mended.`;
}

function icon({ ending, finding }: Incident): string {
  if (ending) return ending.as === 'recovered' ? '✅' : '⚪';
  return finding.severity === 'critical' ? '🔴' : '🟠';
}

/** The notification text is the one place where Slack reads `<…>` as a mention or a link. */
function fallback(text: string): string {
  return clip(text, 700).replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function section(text: string): KnownBlock {
  return { type: 'section', text: { type: 'plain_text', text: clip(text, 1500), emoji: false } };
}

function context(text: string): KnownBlock {
  return { type: 'context', elements: [{ type: 'plain_text', text: clip(text, 500), emoji: false }] };
}

function preformatted(text: string): KnownBlock {
  return {
    type: 'rich_text',
    elements: [
      { type: 'rich_text_preformatted', elements: [{ type: 'text', text: clip(text, 1100) || '(empty)' }] },
    ],
  };
}
