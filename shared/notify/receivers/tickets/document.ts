// What a ticket says, before it is put into a tracker's markup.
import { stableId } from '../../../core/model/events.ts';
import { clip } from '../../../core/text/plain.ts';
import { fitCauses, sizeOf, stepsWithin } from '../causes.ts';
import type { Card, Message } from '../receiver.ts';
import { databaseList } from '../database-list.ts';

/** Headings, labels and URLs are pgwhy's own or from the configuration. Any `text` may come from a cluster. */
export type Block =
  | { type: 'heading'; label: string }
  | { type: 'prose'; text: string }
  | { type: 'code'; text: string }
  | { type: 'facts'; facts: Card['facts'] }
  | { type: 'link'; label: string; url: string };

/** Well within Jira's 32,767 characters, which is the smaller limit. */
const CAUSES_BUDGET = 20_000;
const STEPS_BUDGET = 8000;

export function titleOf({ title, site }: Card): string {
  return clip(`${title} (${site})`, 250);
}

function evidenceAndFix({ evidence, fix }: Pick<Card, 'evidence' | 'fix'>): Block[] {
  const quoted = evidence.slice(0, 4).map(({ source, text }) => `${clip(source, 300)}:\n${clip(text, 1100)}`);
  const steps = stepsWithin(fix, STEPS_BUDGET).flatMap(({ text, command }): Block[] => [
    { type: 'prose', text },
    ...(command ? [{ type: 'code', text: command } as const] : []),
  ]);
  const under = (label: string, blocks: Block[]): Block[] =>
    blocks.length > 0 ? [{ type: 'heading', label }, ...blocks] : [];
  return [
    ...under(
      'Evidence',
      quoted.map((text) => ({ type: 'code', text })),
    ),
    ...under('Fix', steps),
  ];
}

function details(card: Card): Block[] {
  return [
    ...evidenceAndFix(card),
    ...(card.others ?? []).flatMap((other): Block[] => [
      { type: 'heading', label: other.cause },
      { type: 'prose', text: clip(other.summary, 1500) },
      ...evidenceAndFix(other),
    ]),
  ];
}

const fitted = (card: Card): Card => fitCauses(card, card.incident ? CAUSES_BUDGET : CAUSES_BUDGET / 2);

export function descriptionOf(whole: Card, listBudget: number): Block[] {
  const card = fitted(whole);
  const pointers = card.links.flatMap(({ label, url, text }) => (url ? [] : { label, value: text }));
  return [
    { type: 'prose', text: clip(card.summary, 1500) },
    { type: 'facts', facts: [...card.facts, ...pointers] },
    ...details(card),
    ...databaseList(card, listBudget - sizeOf(card.others)).flatMap(({ heading, lines }): Block[] => [
      { type: 'heading', label: heading },
      { type: 'code', text: lines.join('\n') },
    ]),
    ...card.links.flatMap(({ label, url }) => (url ? ({ type: 'link', label, url } as const) : [])),
  ];
}

export function commentOf({ card, news, reason }: Message): Block[] {
  const hasDetails = reason === 'changed' || reason === 'reopened';
  return [
    { type: 'prose', text: clip(`${news.title}. ${news.text}`, 2000) },
    ...(hasDetails ? details(fitted(card)) : []),
  ];
}

/** Written into a ticket, it shows later whether a person has edited it. Trackers tidy white space. */
export function checksum(title: string, text: string): string {
  return stableId(`${title}${text}`.replace(/\s+/g, '')).slice(0, 8);
}
