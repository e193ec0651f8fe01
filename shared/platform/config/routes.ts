import * as z from 'zod';
import { cause } from '../../core/model/causes.ts';
import { time } from '../../core/model/fields.ts';
import type { ReceiverConfig } from './receivers.ts';
import { ownChannel } from './channel.ts';
import { oneOrMore, section } from './values.ts';

const patterns = oneOrMore(
  z
    .string('expected text; put a number, true or false in quotes')
    .refine(
      (text) => !text.startsWith('!'),
      'only * is special in a pattern; use exclude to leave something out',
    )
    .meta({ pattern: '^(?:[^!]|$)' }),
);
const labels = z.record(z.string(), patterns);

const matcher = z.strictObject({
  site: patterns.optional(),
  namespace: patterns.optional(),
  name: patterns.optional(),
  labels: labels.optional(),
  namespaceLabels: labels.optional(),
  health: oneOrMore(z.enum(['Degraded', 'Blocked', 'Down', 'Unknown'])).optional(),
  cause: oneOrMore(cause).optional(),
  severity: oneOrMore(z.enum(['warning', 'critical'])).optional(),
});
export type Matcher = z.infer<typeof matcher>;

const selection = {
  match: section(matcher),
  exclude: oneOrMore(
    matcher
      .refine((given) => Object.keys(given).length > 0, 'an empty exclusion would leave out everything')
      .meta({ minProperties: 1 }),
  ).optional(),
};

const CHANNEL_HINT = "expected a Slack channel's ID, such as C0123456789, and not its name";
const channel = z.string(CHANNEL_HINT).regex(/^[CDG][A-Z0-9]{2,20}$/, CHANNEL_HINT);

const route = z.strictObject({
  ...selection,
  to: oneOrMore(z.string('expected the name of a receiver')),
  /** In place of the Slack receiver's own. */
  channel: channel.optional(),
  /** Those that a Namespace may choose with its annotation. */
  allowedChannels: oneOrMore(channel).optional(),
  /** It takes only what no other route took. */
  fallback: z.boolean().optional(),
  ignoreSilenceAnnotation: z.boolean().default(false),
});
export type Route = z.infer<typeof route>;

const moment = time.meta({
  description: 'a time such as 2026-11-02T10:00:00Z',
  pattern: '^\\d{4}-\\d\\d-\\d\\d[T ][\\d:.]+(Z|[+-]\\d\\d:?\\d\\d)$',
});

const silence = z.strictObject({
  ...selection,
  receivers: oneOrMore(z.string()).optional(),
  from: moment.optional(),
  until: moment.optional(),
  reason: z.string().max(200).optional(),
});
export type Silence = z.infer<typeof silence>;

export const routes = section(z.array(route), []);
export const silences = section(z.array(silence), []);

/** A misspelt name would lose alerts without a sound. */
export function checkReceiverNames(
  config: { receivers: Record<string, ReceiverConfig>; routes: Route[]; silences: Silence[] },
  context: z.RefinementCtx,
): void {
  const known = Object.keys(config.receivers);
  const uses = [
    ...config.routes.map(({ to }, index) => ({ names: to, path: ['routes', index, 'to'] })),
    ...config.silences.map(({ receivers = [] }, index) => ({
      names: receivers,
      path: ['silences', index, 'receivers'],
    })),
  ];
  for (const { names, path } of uses) {
    for (const name of names.filter((each) => !known.includes(each))) {
      const message = `there is no receiver "${name}"${known.length > 0 ? `, only ${known.join(', ')}` : ''}`;
      context.addIssue({ code: 'custom', path, message });
    }
  }
  for (const [index, { to, channel: given, allowedChannels }] of config.routes.entries()) {
    if (!(given ?? allowedChannels) || to.some((name) => ownChannel(config.receivers[name]))) continue;
    const path = ['routes', index, given ? 'channel' : 'allowedChannels'];
    context.addIssue({
      code: 'custom',
      path,
      message: 'only a Slack receiver with a token can choose a channel',
    });
  }
}
