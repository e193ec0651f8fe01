import * as z from 'zod';
import type { Settings } from '../../../platform/config/receivers.ts';
import { plain } from '../../../core/text/plain.ts';
import { SECOND } from '../../../core/text/time.ts';
import { accepted, authorization, joinUrl, pacer, request, tokenFrom, type Answer } from '../http.ts';
import { Refused, type Card, type Handle, type ReceiverOptions } from '../receiver.ts';
import { checksum, commentOf, descriptionOf, titleOf } from './document.ts';
import { adf, wiki } from './jira-text.ts';
import { priorityFor, type Ticket, type Tracker } from './tracker.ts';

/** A description takes 32,767 characters, which on Cloud include its JSON. */
const DATABASE_LIST_BUDGET = 24_000;
const FIELDS = 'summary,description,status,priority,labels';

const status = z.object({ name: z.string().optional(), statusCategory: z.object({ key: z.string() }) });
const made = z.object({ id: z.string(), key: z.string() });
const issue = made.extend({
  fields: z.object({
    summary: z.string(),
    description: z.unknown().optional(),
    status,
    labels: z.array(z.string()).nullish(),
    priority: z.object({ name: z.string() }).nullish(),
  }),
});
const transitions = z.object({
  transitions: z.array(z.object({ id: z.string(), name: z.string(), to: status })),
});
const comments = z.object({ comments: z.array(z.object({ body: z.unknown() })) });
const project = z.object({ issueTypes: z.array(z.object({ name: z.string() })).optional() });

export function jira(config: Settings<'jira'>, { senders }: ReceiverOptions): Tracker {
  const isCloud = config.edition === 'cloud';
  const markup = isCloud ? adf : wiki;
  // One issue takes 100 writes in 30 s.
  const pace = pacer('Jira', senders, { interval: SECOND / 3, burst: 10 });

  async function send(method: string, path: string, body?: object): Promise<Answer> {
    const token = await tokenFrom(config.token);
    if (method !== 'GET') await pace();
    return request({
      service: 'Jira',
      url: joinUrl(config.apiUrl ?? config.url, `/rest/api/${isCloud ? 3 : 2}${path}`),
      method,
      headers: { authorization: authorization(token, config.email), accept: 'application/json' },
      body,
      secrets: [token],
      explain,
    });
  }
  async function call(method: string, path: string, body?: object): Promise<unknown> {
    const answer = await send(method, path, body);
    // A workflow or a security level can lock one issue.
    if (answer.status === 403 && path.startsWith('/issue/'))
      throw new Refused(answer.problem, 'conversation');
    return accepted(answer).body;
  }
  const pathTo = ({ id = '' }: Handle): string => `/issue/${id}`;
  const handleOf = ({ id, key }: z.infer<typeof made>): Handle => ({
    id,
    key,
    url: joinUrl(config.url, `/browse/${key}`),
  });

  function content(card: Card): { summary: string; description: unknown } {
    const [summary, blocks] = [titleOf(card), descriptionOf(card, DATABASE_LIST_BUDGET)];
    const sum = checksum(summary, markup.read(markup.write(blocks)));
    return { summary, description: markup.write(blocks, `pgwhy ${card.id} ${sum}`) };
  }

  function ticketOf(found: z.infer<typeof issue>): Ticket {
    const { summary, description, status: state, priority } = found.fields;
    const [, text = '', sum] = /^(.*)pgwhy \S+ (\w+)\s*$/s.exec(markup.read(description)) ?? [];
    return {
      handle: handleOf(found),
      isOpen: state.statusCategory.key !== 'done',
      isEdited: sum !== checksum(summary, text),
      priority: Object.values(config.priority ?? {}).find((name) => name === priority?.name),
    };
  }

  /** Workflows differ, so a transition is chosen by its configured name, or else by where it leads. */
  async function move(
    handle: Handle,
    way: 'close' | 'reopen',
    prefer: RegExp,
    fields?: object,
  ): Promise<void> {
    const offered = fit(transitions, await call('GET', `${pathTo(handle)}/transitions`)).transitions;
    const wanted = config.transitions[way]?.toLowerCase();
    const fitting = offered.filter(({ name, to }) =>
      wanted
        ? name.toLowerCase() === wanted || to.name?.toLowerCase() === wanted
        : (to.statusCategory.key === 'done') === (way === 'close'),
    );
    const chosen = fitting.find(({ name }) => prefer.test(name)) ?? fitting[0];
    if (!chosen) {
      const names =
        plain(offered.map(({ name }) => name).join(', ')) || 'none, so the account may not move issues';
      throw new Refused(
        `cannot ${way} ${handle.key ?? ''}: set transitions.${way}; Jira offers ${names}`,
        'conversation',
      );
    }
    await call('POST', `${pathTo(handle)}/transitions`, { transition: { id: chosen.id }, fields });
  }

  return {
    lag: 15 * SECOND,
    check: () => tokenFrom(config.token).then(() => undefined),
    async probe() {
      const names = fit(project, await call('GET', `/project/${config.project}`)).issueTypes?.map(
        ({ name }) => name,
      );
      if (names && !names.includes(config.issueType))
        throw new Refused(
          `${config.project} has no issue type ${config.issueType}, only ${plain(names.join(', '))}`,
        );
      return `the token can see ${config.project}`;
    },

    async create(card) {
      const priority = priorityFor(config, card);
      const fields = {
        project: { key: config.project },
        issuetype: { name: config.issueType },
        ...(priority && { priority: { name: priority } }),
        ...config.fields,
        ...content(card),
        labels: [...config.labels, `pgwhy-${card.id}`],
      };
      const answer = await send('POST', '/issue', { fields });
      // An error such as a missing required field affects every new issue, so the whole receiver counts as broken.
      if (answer.status === 400) throw new Refused(answer.problem);
      return handleOf(fit(made, accepted(answer).body));
    },

    isElsewhere: ({ key = '', url }) => url !== joinUrl(config.url, `/browse/${key}`),
    async recognise(handle, id) {
      // Without access, the issue would seem to be absent.
      await call('GET', `/project/${config.project}`);
      const answer = await send('GET', `${pathTo(handle)}?fields=${FIELDS}`);
      if (answer.status === 403 || answer.status === 404) return undefined;
      const found = fit(issue, accepted(answer).body);
      const { labels, description } = found.fields;
      const isMarked =
        labels?.includes(`pgwhy-${id}`) === true || markup.read(description).includes(`pgwhy ${id} `);
      // Another receiver's ticket for the same incident has the mark too.
      const isOurs = isMarked && (found.key === handle.key || found.key.startsWith(`${config.project}-`));
      return isOurs ? handleOf(found) : undefined;
    },

    async read(handle) {
      const answer = await send('GET', `${pathTo(handle)}?fields=${FIELDS}`);
      if (answer.status !== 404) return ticketOf(fit(issue, accepted(answer).body));
      // An expired token gets the same answer.
      await call('GET', `/project/${config.project}`);
      return undefined;
    },

    async search(id) {
      const query = new URLSearchParams({
        jql: `labels = "pgwhy-${id}" AND project = "${config.project}" ORDER BY created ASC`,
        fields: FIELDS,
      });
      const found = await call('GET', `${isCloud ? '/search/jql' : '/search'}?${query.toString()}`);
      return fit(z.object({ issues: z.array(issue) }), found).issues.map(ticketOf);
    },

    rewrite: (handle, card) => call('PUT', pathTo(handle), { fields: content(card) }),
    reprioritise: (handle, _, name) => call('PUT', pathTo(handle), { fields: { priority: { name } } }),
    close: (handle, as) =>
      move(
        handle,
        'close',
        as === 'recovered' ? /done|resolve/i : /duplicate|won.t|cancel/i,
        config.transitions.closeFields,
      ),
    reopen: (handle) => move(handle, 'reopen', /reopen|to do/i),

    async comment(handle, message) {
      const body = markup.write(commentOf(message), `pgwhy ${message.marker}`);
      await call('POST', `${pathTo(handle)}/comment`, { body });
    },
    async hasComment(handle, marker) {
      const newest = fit(
        comments,
        await call('GET', `${pathTo(handle)}/comment?orderBy=-created&maxResults=100`),
      );
      return newest.comments.some(({ body }) => markup.read(body).trimEnd().endsWith(`pgwhy ${marker}`));
    },
    async refer(duplicate, { key = '', url = '' }) {
      const body = markup.write([{ type: 'link', label: `Duplicate of ${key}`, url }]);
      await call('POST', `${pathTo(duplicate)}/comment`, { body });
    },
  };
}

function fit<Schema extends z.ZodType>(schema: Schema, body: unknown): z.output<Schema> {
  const result = schema.safeParse(body);
  if (!result.success) throw new Error("the answer is not Jira's; check url and edition");
  return result.data;
}

function explain(body: unknown): string {
  const { errorMessages, errors } = (body ?? {}) as {
    errorMessages?: string[];
    errors?: Record<string, string>;
  };
  return [errorMessages ?? [], Object.entries(errors ?? {}).map(([field, text]) => `${field}: ${text}`)]
    .flat()
    .join(' ');
}
