import * as z from 'zod';
import type { Settings } from '../../../platform/config/receivers.ts';
import { stableId } from '../../../core/model/events.ts';
import { MINUTE, SECOND, timestamp, wholeSeconds } from '../../../core/text/time.ts';
import {
  accepted,
  authorization,
  joinUrl,
  pacer,
  request,
  retryAfterOf,
  tokenFrom,
  type Answer,
} from '../http.ts';
import { RateLimited, Refused, type Card, type Handle, type ReceiverOptions } from '../receiver.ts';
import { checksum, commentOf, descriptionOf, titleOf, type Block } from './document.ts';
import { priorityFor, type Ticket, type Tracker } from './tracker.ts';

/** A body takes 65,536 characters. */
const DATABASE_LIST_BUDGET = 58_000;
const PAGE = 100;

const comment = z.object({ body: z.string().nullish() });
const issue = comment.extend({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  state: z.string(),
  labels: z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])),
  pull_request: z.unknown().optional(),
});
const repository = z.object({
  html_url: z.string().optional(),
  has_issues: z.boolean().optional(),
  archived: z.boolean().optional(),
  permissions: z.object({ push: z.boolean().optional() }).nullish(),
});

export function github(config: Settings<'github'>, { senders }: ReceiverOptions): Tracker {
  // Writes a second apart, and at most 500 in any hour.
  const pace = pacer('GitHub', senders, { interval: SECOND }, { interval: 9 * SECOND, burst: 100 });
  const place = stableId(config.apiUrl, config.repository);

  async function send(method: string, path: string, body?: object): Promise<Answer> {
    const token = await tokenFrom(config.token);
    if (method !== 'GET') await pace();
    const answer = await request({
      service: 'GitHub',
      url: joinUrl(config.apiUrl, `/repos/${config.repository}${path}`),
      method,
      headers: {
        authorization: authorization(token),
        accept: 'application/vnd.github+json',
        'x-github-api-version': '2022-11-28',
      },
      body,
      explain,
    });
    const wait = pauseAskedBy(answer);
    if (wait) throw new RateLimited(answer.problem, wait);
    if (answer.status === 403 && /locked/i.test(answer.problem))
      throw new Refused(answer.problem, 'conversation');
    return answer;
  }
  const call = async (method: string, path: string, body?: object): Promise<unknown> =>
    accepted(await send(method, path, body)).body;
  const pathTo = ({ id = '' }: Handle): string => `/issues/${id}`;

  /** Lists are fresh, where search can lag by hours. The margin covers a difference between the clocks. */
  async function* listed(path: string, since: number, query = ''): AsyncIterable<unknown> {
    const from = wholeSeconds(timestamp(since - 5 * MINUTE));
    for (let page = 1, size = PAGE; size === PAGE; page++) {
      const items = fit(
        z.array(z.unknown()),
        await call('GET', `${path}?${query}since=${from}&per_page=${PAGE}&page=${page}`),
      );
      size = items.length;
      yield* items;
    }
  }

  function ticketOf({ number, html_url: url, title, body, state, labels }: z.infer<typeof issue>): Ticket {
    const [, about = '', sum, rest = ''] = /^<!-- pgwhy (\S+) (\w+) -->(.*)$/s.exec(body ?? '') ?? [];
    return {
      handle: { id: String(number), key: `${config.repository}#${number}`, url, about, place },
      isOpen: state === 'open',
      isEdited: sum !== checksum(title, rest),
      priority: Object.values(config.priority ?? {}).find((label) => labels.includes(label)),
    };
  }

  async function read(handle: Handle): Promise<Ticket | undefined> {
    const answer = await send('GET', pathTo(handle));
    if (![301, 404, 410].includes(answer.status)) return ticketOf(fit(issue, accepted(answer).body));
    // A token that has lost its access gets the same answers.
    await call('GET', '/issues?per_page=1');
    return undefined;
  }

  return {
    check: () => tokenFrom(config.token).then(() => undefined),
    async probe() {
      const { has_issues: hasIssues, archived, permissions } = fit(repository, await call('GET', ''));
      if (archived || hasIssues === false)
        throw new Refused(`${config.repository} ${archived ? 'is archived' : 'has its issues turned off'}`);
      const caveat =
        permissions?.push === false
          ? ', but without push access GitHub drops labels, assignees and types'
          : '';
      return `the token can see ${config.repository}${caveat}`;
    },

    async create(card) {
      const labels = [...config.labels, priorityFor(config, card) ?? []].flat();
      const answer = await send('POST', '/issues', {
        ...content(card),
        labels,
        assignees: config.assignees,
        type: config.issueType,
      });
      // An error such as an unknown assignee affects every new issue, so the whole receiver counts as broken.
      if (answer.status === 422) throw new Refused(answer.problem);
      const made = fit(issue, accepted(answer).body);
      const kept = made.labels.map((label) => label.toLowerCase());
      const dropped = labels.filter((label) => !kept.includes(label.toLowerCase()));
      return {
        ...ticketOf(made).handle,
        ...(dropped.length > 0 && {
          caveat: `GitHub dropped the labels ${dropped.join(', ')}; the token needs push access`,
        }),
      };
    },

    read,
    isElsewhere: (handle) => handle.place !== place,
    async recognise(handle, id) {
      const { html_url: home } = fit(repository, await call('GET', ''));
      if (home && handle.url?.startsWith(`${home}/issues/`)) return { place };
      // In another repository the same number is somebody else's issue, unless that is a new name for the old.
      const found = (await read(handle))?.handle;
      return found?.about === id ? found : undefined;
    },

    async search(id, since) {
      const found = [];
      for await (const item of listed('/issues', since, 'state=all&sort=created&direction=desc&')) {
        const each = fit(issue, item);
        if (!each.pull_request && each.body?.startsWith(`<!-- pgwhy ${id} `)) found.push(each);
      }
      return found.sort((a, b) => a.number - b.number).map(ticketOf);
    },

    rewrite: (handle, card) => call('PATCH', pathTo(handle), content(card)),
    // Patching the labels would replace those that people added.
    async reprioritise(handle, from, to) {
      await call('POST', `${pathTo(handle)}/labels`, { labels: [to] });
      await call('DELETE', `${pathTo(handle)}/labels/${encodeURIComponent(from)}`);
    },
    async close(handle, as) {
      const reason = { recovered: 'completed', dropped: 'not_planned', duplicate: 'duplicate' }[as];
      await call('PATCH', pathTo(handle), { state: 'closed', state_reason: reason });
    },
    reopen: (handle) => call('PATCH', pathTo(handle), { state: 'open' }),

    async comment(handle, message) {
      const body = `<!-- pgwhy ${message.marker} -->\n\n${markdown(commentOf(message))}`;
      await call('POST', `${pathTo(handle)}/comments`, { body });
    },
    async hasComment(handle, marker, since) {
      for await (const item of listed(`${pathTo(handle)}/comments`, since))
        if (fit(comment, item).body?.startsWith(`<!-- pgwhy ${marker} `)) return true;
      return false;
    },
    refer: (duplicate, { id = '' }) =>
      call('POST', `${pathTo(duplicate)}/comments`, { body: `Duplicate of #${id}` }),
  };
}

function fit<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(body);
  if (!result.success) throw new Error("the answer is not GitHub's; check apiUrl");
  return result.data;
}

function explain(body: unknown): string | undefined {
  const { message, errors } = (body ?? {}) as { message?: string; errors?: unknown };
  return message && [message, Array.isArray(errors) ? JSON.stringify(errors) : []].flat().join(': ');
}

/** GitHub also says "slow down" with a 403. */
function pauseAskedBy({ status, headers, problem }: Answer): number | undefined {
  if (status !== 403 && status !== 429) return undefined;
  const reset = Number(headers.get('x-ratelimit-reset')) * SECOND;
  const isSpent = headers.get('x-ratelimit-remaining') === '0' && reset > 0;
  const untilReset = isSpent ? Math.min(Math.max(reset - Date.now(), SECOND), 60 * MINUTE) : undefined;
  return (
    retryAfterOf(headers) ??
    untilReset ??
    (status === 429 || /rate limit/i.test(problem) ? MINUTE : undefined)
  );
}

/** The marker comes first, where no quoted text can stand. */
function content(card: Card): { title: string; body: string } {
  const [title, text] = [titleOf(card), markdown(descriptionOf(card, DATABASE_LIST_BUDGET))];
  return { title, body: `<!-- pgwhy ${card.id} ${checksum(title, text)} -->\n\n${text}` };
}

/** Only inside code does GitHub leave mentions, references and links alone, so all text from a cluster is code. */
function markdown(blocks: Block[]): string {
  const ticks = (text: string, least: number): string =>
    '`'.repeat(Math.max(least, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
  const span = (text: string): string => `${ticks(text, 1)} ${text} ${ticks(text, 1)}`;
  return blocks
    .map((block) => {
      switch (block.type) {
        case 'heading':
          return `### ${block.label}`;
        case 'prose':
          return span(block.text);
        case 'code':
          return `${ticks(block.text, 3)}text\n${block.text}\n${ticks(block.text, 3)}`;
        case 'facts':
          return block.facts.map(({ label, value }) => `- **${label}:** ${span(value)}`).join('\n');
        case 'link':
          return `[${block.label}](<${block.url}>)`;
      }
    })
    .join('\n\n');
}
