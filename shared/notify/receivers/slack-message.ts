// Text from a cluster goes only into plain_text objects and the text of rich_text blocks, which Slack does not interpret.
import type { KnownBlock, RichTextBlockElement } from '@slack/web-api';
import { clip } from '../../core/text/plain.ts';
import { fitCauses, sizeOf, stepsWithin } from './causes.ts';
import { iconOf, type Card, type Explanation, type Link, type Message } from './receiver.ts';
import { databaseList } from './database-list.ts';

export interface SlackMessage {
  text: string;
  blocks: KnownBlock[];
}

/** Slack refuses blocks of about 13,000 characters in all. */
const BUDGET = 9000;
const STEPS_BUDGET = 5000;

export function slackCard(card: Card, mentions: string[]): SlackMessage {
  const fitted = fitCauses(card, card.incident ? BUDGET : BUDGET / 2);
  const { site, title, summary, facts, others, links, ending } = fitted;
  return {
    text: fallback(`${title} (${site}). ${summary}`, mentions),
    blocks: [
      { type: 'header', text: plainText(`${iconOf(card)} ${title}`, 150) },
      ...mentioning(mentions),
      section(summary),
      { type: 'section', fields: facts.map(({ label, value }) => plainText(`${label}: ${value}`, 500)) },
      ...actions(card),
      ...(ending ? [] : details(fitted)),
      ...databaseList(card, BUDGET - sizeOf(others)).flatMap(({ heading, lines }) => [
        context(heading),
        preformatted(lines.join('\n')),
      ]),
      { type: 'context', elements: links.slice(-10).map(link) },
    ],
  };
}

function actions({ buttons = [] }: Card): KnownBlock[] {
  const elements = buttons.map(
    ({ id, label, value }) => ({ type: 'button', action_id: id, text: plainText(label, 75), value }) as const,
  );
  return elements.length > 0 ? [{ type: 'actions', elements }] : [];
}

function steps(fix: Card['fix']): KnownBlock[] {
  return stepsWithin(fix, STEPS_BUDGET).flatMap(({ text, command }) => [
    section(text),
    ...(command ? [preformatted(command)] : []),
  ]);
}

function details({ evidence, fix, others = [] }: Card): KnownBlock[] {
  return [
    ...evidence.slice(0, 2).flatMap(({ source, text }) => [context(source), preformatted(clip(text, 1100))]),
    ...steps(fix),
    ...others.map(explained),
  ];
}

/** One block for the whole cause, since a message takes only 50. */
function explained({ cause, summary, evidence, fix }: Explanation): KnownBlock {
  const run = (text: string): { type: 'text'; text: string } => ({ type: 'text', text: text || '(empty)' });
  const prose = (text: string): RichTextBlockElement => ({
    type: 'rich_text_section',
    elements: [run(text)],
  });
  const code = (text: string): RichTextBlockElement => ({
    type: 'rich_text_preformatted',
    elements: [run(text)],
  });
  return {
    type: 'rich_text',
    elements: [
      {
        type: 'rich_text_section',
        elements: [{ ...run(`${cause}: `), style: { bold: true } }, run(summary)],
      },
      ...evidence.slice(0, 2).map(({ source, text }) => code(`${source}:\n${text}`)),
      ...stepsWithin(fix, STEPS_BUDGET).flatMap(({ text, command }) => [
        prose(text),
        ...(command ? [code(command)] : []),
      ]),
    ],
  };
}

/** A short reply for the thread under the card. */
export function slackReply({ card, news, reason }: Message, mentions: string[]): SlackMessage {
  const text = `${reason === 'noted' ? '📝' : iconOf(card)} ${news.title}. ${news.text}`;
  const hasSeveral = reason === 'changed' && card.incident?.otherFindings;
  const advice = hasSeveral ? details(fitCauses(card, BUDGET)) : steps(reason === 'changed' ? card.fix : []);
  return { text: fallback(text, mentions), blocks: [...mentioning(mentions), section(text), ...advice] };
}

/** For when Slack will not take the blocks. The text is escaped already. */
export function simplest({ text }: SlackMessage): SlackMessage {
  return {
    text,
    blocks: [section(text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&'))],
  };
}

function escape(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

function mention(who: string): string {
  if (who === 'here' || who === 'channel') return `<!${who}>`;
  return who.startsWith('S') ? `<!subteam^${who}>` : `<@${who}>`;
}

function mentioning(mentions: string[]): KnownBlock[] {
  const text = mentions.map(mention).join(' ');
  return text ? [{ type: 'section', text: { type: 'mrkdwn', text, verbatim: true } }] : [];
}

function link({
  label,
  url,
  text,
}: Link): ReturnType<typeof plainText> | { type: 'mrkdwn'; text: string; verbatim: true } {
  if (!url) return plainText(`${label}: ${text}`, 300);
  return { type: 'mrkdwn', text: `<${escape(url).replaceAll('|', '%7C')}|${escape(label)}>`, verbatim: true };
}

/** The notification text is the one place where Slack reads `<…>` from a cluster as a mention or a link. */
function fallback(text: string, mentions: string[]): string {
  return [escape(clip(text, 700)), ...mentions.map(mention)].join(' ');
}

function plainText(text: string, limit: number): { type: 'plain_text'; text: string; emoji: false } {
  return { type: 'plain_text', text: clip(text, limit) || '(empty)', emoji: false };
}

function section(text: string): KnownBlock {
  return { type: 'section', text: plainText(text, 1500) };
}

function context(text: string): KnownBlock {
  return { type: 'context', elements: [plainText(text, 300)] };
}

function preformatted(text: string): KnownBlock {
  return {
    type: 'rich_text',
    elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text: text || '(empty)' }] }],
  };
}
