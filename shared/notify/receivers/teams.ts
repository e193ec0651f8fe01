// A Workflows webhook. It can neither edit nor look back, so each message stands alone and is sent at least once.
import type { Settings } from '../../platform/config/receivers.ts';
import { clip } from '../../core/text/plain.ts';
import { SECOND } from '../../core/text/time.ts';
import { fitCauses, stepsWithin, sizeOf } from './causes.ts';
import { accepted, MAX_WAIT, pacer, request, TIMEOUT, urlFrom } from './http.ts';
import {
  iconOf,
  standalone,
  type Card,
  type Handle,
  type Message,
  type Receiver,
  type ReceiverOptions,
} from './receiver.ts';
import { databaseList } from './database-list.ts';

/** Teams takes 28 KB, and may count two bytes for a character. */
const BUDGET = 8000;
/** The flow behind a webhook posts 25 cards in 300 s. A card may arrive a while after it was counted. */
const QUOTA = { messages: 25, window: 300 * SECOND + MAX_WAIT + TIMEOUT };

export function teams({ webhookUrl }: Settings<'teams'>, { senders }: ReceiverOptions): Receiver {
  // At most 4 in any second.
  const pace = pacer('Teams', senders, { interval: SECOND / 3 });
  const explain = (body: unknown): string | undefined =>
    /^\w{1,60}$/.exec((body as { error?: { code?: string } } | null)?.error?.code ?? '')?.[0];
  async function post(message: Message): Promise<Handle> {
    const url = await urlFrom(webhookUrl);
    const attachment = {
      contentType: 'application/vnd.microsoft.card.adaptive',
      content: adaptiveCard(standalone(message)),
    };
    await pace();
    accepted(
      await request({ service: 'Teams', url, body: { type: 'message', attachments: [attachment] }, explain }),
    );
    return {};
  }
  return {
    kind: 'chat',
    quota: QUOTA,
    check: () => urlFrom(webhookUrl).then(() => undefined),
    open: post,
    followUp: (_, message) => post(message),
  };
}

const BOLD = { weight: 'bolder' };
const CODE = { fontType: 'monospace' };

/** A TextBlock and a FactSet render Markdown, links included. A TextRun does not. */
function line(...runs: [text: string, style?: object][]): object {
  return {
    type: 'RichTextBlock',
    inlines: runs.map(([text, style]) => ({ type: 'TextRun', text, ...style })),
  };
}

const STEPS_BUDGET = 5000;

function details({ evidence, fix }: Pick<Card, 'evidence' | 'fix'>): object[] {
  return [
    ...evidence
      .slice(0, 2)
      .flatMap(({ source, text }) => [
        line([clip(source, 300), { isSubtle: true }]),
        line([clip(text, 1100), CODE]),
      ]),
    ...stepsWithin(fix, STEPS_BUDGET).flatMap(({ text, command }) => [
      line([text]),
      ...(command ? [line([command, CODE])] : []),
    ]),
  ];
}

function adaptiveCard(card: Card): object {
  const fitted = fitCauses(card, card.incident ? BUDGET : BUDGET / 2);
  const { title, summary, facts, others = [], links, ending } = fitted;
  const causes = [
    ...details(fitted),
    ...others.flatMap((other) => [line([`${other.cause}: `, BOLD], [other.summary]), ...details(other)]),
  ];
  return {
    type: 'AdaptiveCard',
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    version: '1.4',
    body: [
      line([clip(`${iconOf(card)} ${title}`, 400), { ...BOLD, size: 'medium' }]),
      line([clip(summary, 1500)]),
      ...facts.map(({ label, value }) => line([`${label}: `, BOLD], [clip(value, 350)])),
      ...(ending ? [] : causes),
      ...databaseList(card, BUDGET - sizeOf(others)).map(({ heading, lines }) =>
        line([`${heading}\n`, BOLD], [lines.join('\n'), CODE]),
      ),
      ...links.filter(({ url }) => !url).map(({ label, text }) => line([`${label}: `, BOLD], [text, CODE])),
    ],
    actions: links
      .flatMap(({ label, url }) => (url ? { type: 'Action.OpenUrl', title: label, url } : []))
      .slice(-6),
  };
}
