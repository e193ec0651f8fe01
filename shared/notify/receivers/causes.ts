// Shares a message's room among its root causes, so that a long one crowds out no other.
import type { Evidence, StoredFix } from '../../core/model/diagnosis.ts';
import { clip, counted } from '../../core/text/plain.ts';
import type { Card, Explanation } from './receiver.ts';

/** What a service's markup adds to a paragraph, at most. */
const MARKUP = 130;
/** With less, a cause has no room for a line of evidence and a step. */
const MIN_SHARE = 1100;

type Details = Pick<Card, 'evidence' | 'fix'>;

/** As JSON, since some services count the escapes. */
const sizeOfText = (text: string | undefined): number => (text ? JSON.stringify(text).length + MARKUP : 0);
const sizeOfQuote = ({ source, text }: Evidence): number => sizeOfText(source) + sizeOfText(text);
const sizeOfStep = ({ text, command }: StoredFix): number => sizeOfText(text) + sizeOfText(command);
const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

export function sizeOf(causes: (Details & { summary?: string })[] = []): number {
  return sum(
    causes.flatMap(({ summary, evidence, fix }) => [
      sizeOfText(summary),
      ...evidence.map(sizeOfQuote),
      ...fix.map(sizeOfStep),
    ]),
  );
}

function shorten(text: string, room: number): string {
  const limit = Math.max(60, Math.floor(room) - MARKUP);
  return clip(text, Math.floor((limit * text.length) / JSON.stringify(text).length) + 2);
}

function leading<Item>(items: Item[], size: (item: Item) => number, room: number): Item[] {
  return items.filter((_, index) => sum(items.slice(0, index + 1).map(size)) <= room);
}

/** Slack takes 50 blocks, and a step needs two. */
const MOST_STEPS = 10;

/** The steps that fit in about `room` characters, whole and in order. It says so when some are left out. */
export function stepsWithin(fix: StoredFix[], room: number): StoredFix[] {
  const whole = leading(fix.slice(0, MOST_STEPS), sizeOfStep, room);
  const shown = whole.length > 0 ? whole : fix.slice(0, 1).map(({ text }) => ({ text: clip(text, 700) }));
  const left = fix.length - shown.length;
  return left > 0 ? [...shown, { text: `pgwhy diagnose shows ${counted(left, 'more step')}.` }] : shown;
}

/** A command is never cut, nor shown without all of the words that say when it is safe. */
function abridge<Each extends Details & { summary?: string }>(cause: Each, room: number): Each {
  if (sizeOf([cause]) <= room) return cause;
  const summary = cause.summary && shorten(cause.summary, room / 4);
  const rest = room - sizeOfText(summary);
  const steps = leading(cause.fix, sizeOfStep, rest - (cause.evidence.length > 0 ? 3.2 * MARKUP : 0));
  const fix =
    steps.length > 0 ? steps : cause.fix.slice(0, 1).map(({ text }) => ({ text: shorten(text, rest / 2) }));
  const left = rest - sum(fix.map(sizeOfStep));
  const quotes = leading(cause.evidence, sizeOfQuote, left);
  const evidence =
    quotes.length > 0
      ? quotes
      : cause.evidence.slice(0, 1).map(({ source, text }) => ({
          source: clip(source, 60),
          text: shorten(text, left - sizeOfText(clip(source, 60))),
        }));
  return { ...cause, summary, evidence, fix };
}

/** Divides `budget` among the causes, shortest first, so that long ones get what the short ones leave. */
export function share<Each extends Details & { summary?: string }>(causes: Each[], budget: number): Each[] {
  const fitted = new Map<Each, Each>();
  for (const cause of causes.toSorted((a, b) => sizeOf([a]) - sizeOf([b]))) {
    const left = budget - sizeOf([...fitted.values()]);
    fitted.set(cause, abridge(cause, left / (causes.length - fitted.size)));
  }
  return causes.map((cause) => fitted.get(cause) ?? cause);
}

/** The card, with its causes' details cut to about `budget` characters, and a command that shows the rest. */
export function fitCauses(card: Card, budget: number): Card {
  const { evidence, fix, others = [], incident } = card;
  const all: Details[] = [{ evidence, fix }, ...others];
  if (others.length === 0 || sizeOf(all) <= budget) return card;

  const most = Math.floor(budget / MIN_SHARE) - 1;
  const unshown = others.slice(most).map(({ cause }) => cause);
  const { namespace, name } = incident?.database ?? {};
  const pointer: Explanation = {
    cause: 'More',
    summary: unshown.length > 0 ? `There is no room for ${unshown.join(', ')}.` : 'Some of this is cut.',
    evidence: [],
    fix: [
      { text: 'See it all.', command: `pgwhy diagnose ${name ? `${name} -n ${namespace ?? ''}` : '-A'}` },
    ],
  };
  const [first, ...rest] = share(all.slice(0, most + 1), budget - sizeOf([pointer]));
  return {
    ...card,
    evidence: first?.evidence ?? [],
    fix: first?.fix ?? [],
    others: [...(rest as Explanation[]), pointer],
  };
}

/** For a service that takes lines of plain text. With several causes, each line names its own. */
export function detailLines(card: Card): { evidence: string[]; fix: string[] } {
  const { others = [], incident } = card;
  const all = [{ ...card, cause: incident?.finding.cause ?? '' }, ...others];
  const label = (cause: string): string => (others.length > 0 ? `[${cause}] ` : '');
  return {
    evidence: all.flatMap(({ cause, evidence }) =>
      evidence.map(({ source, text }) => `${label(cause)}${source}: ${text}`),
    ),
    fix: all.flatMap(({ cause, fix }) =>
      fix.flatMap(({ text, command }) => [label(cause) + text, command ?? []].flat()),
    ),
  };
}

/** The card's summary, and then that of each other cause. */
export function summaryOfAll({ summary, others = [] }: Card): string {
  return [summary, ...others.map((other) => `${other.cause}: ${other.summary}`)].join(' ');
}
