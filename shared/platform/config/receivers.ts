import * as z from 'zod';
import { MAX_SILENCE } from '../../core/model/events.ts';
import { formatDuration, SECOND } from '../../core/text/time.ts';
import {
  address,
  addressOrSecret,
  duration,
  oneOrMore,
  secret,
  SECRET_REFERENCE,
  section,
} from './values.ts';

const mentions = oneOrMore(
  z
    .string()
    .regex(
      /^(?:here|channel|[UWS][A-Z0-9]{2,20})$/,
      'expected here, channel, or the ID of a user or a group',
    ),
).optional();

const ALLOW_HINT = 'expected anyone, or the member IDs of those who may click, such as U0123456789';
const SILENCE_HINT = `expected between 1s and ${formatDuration(MAX_SILENCE)}`;

const buttons = z
  .strictObject({
    /** For Socket Mode, when embedded. */
    appToken: secret.optional(),
    /** For the function behind a URL, on AWS. */
    signingSecret: secret.optional(),
    allow: oneOrMore(z.string(ALLOW_HINT).regex(/^(?:anyone|[UW][A-Z0-9]{2,20})$/, ALLOW_HINT)),
    silenceFor: oneOrMore(duration.pipe(z.number().min(SECOND, SILENCE_HINT).max(MAX_SILENCE, SILENCE_HINT)))
      .prefault(['1h', '8h'])
      .refine((all) => all.length <= 4, 'expected at most 4'),
  })
  .refine(
    ({ appToken, signingSecret }) => appToken ?? signingSecret,
    'expected appToken, or on AWS signingSecret',
  );
export type Buttons = z.infer<typeof buttons>;

const slack = z
  .strictObject({
    type: z.literal('slack'),
    token: secret.optional(),
    channel: z.string().min(1).optional(),
    apiUrl: address.optional(),
    webhookUrl: secret.optional(),
    mentions: z.strictObject({ critical: mentions, warning: mentions }).optional(),
    buttons: buttons.optional(),
  })
  .refine(
    ({ token, channel, webhookUrl }) => (webhookUrl ? !token && !channel : token && channel),
    'expected either token and channel, or webhookUrl',
  )
  .refine(({ buttons: given, token }) => !given || token, 'buttons need token and channel, not webhookUrl');

const teams = z.strictObject({ type: z.literal('teams'), webhookUrl: secret });

const pagerduty = z.strictObject({
  type: z.literal('pagerduty'),
  routingKey: secret,
  apiUrl: address.default('https://events.pagerduty.com'),
});

const alertmanager = z
  .strictObject({
    type: z.literal('alertmanager'),
    url: oneOrMore(addressOrSecret),
    user: z.string().min(1).optional(),
    token: secret.optional(),
    labels: section(z.record(z.string().regex(/^[a-zA-Z_]\w*$/, 'expected the name of a label'), z.string())),
    resendEvery: duration.pipe(z.number().min(1000, 'expected 1s or more')).prefault('2m'),
  })
  .refine(({ user, token }) => !user || token, 'user needs token, which is then its password');

const webhook = z.strictObject({
  type: z.literal('webhook'),
  url: addressOrSecret,
  secret: oneOrMore(secret).optional(),
});

const name = z.string().min(1);
const ticket = {
  token: secret,
  after: duration.prefault(0),
  closeOnRecovery: z.boolean().default(true),
  priority: z.strictObject({ critical: name.optional(), warning: name.optional() }).optional(),
};

const github = z.strictObject({
  type: z.literal('github'),
  ...ticket,
  repository: z.string().regex(/^[\w.-]+\/[\w.-]+$/, 'expected OWNER/NAME'),
  apiUrl: address.default('https://api.github.com'),
  issueType: name.optional(),
  labels: section(z.array(name.max(50)), []),
  assignees: section(z.array(name).max(10), []),
});

const jira = z
  .strictObject({
    type: z.literal('jira'),
    ...ticket,
    url: address,
    apiUrl: address.optional(),
    edition: z.enum(['cloud', 'datacenter']).default('cloud'),
    email: name.optional(),
    project: z.string().regex(/^[A-Z][A-Z0-9_]*$/, "expected the project's key, such as OPS"),
    issueType: name.default('Task'),
    labels: section(z.array(z.string().regex(/^\S{1,255}$/, 'expected a label without spaces')), []),
    fields: section(z.record(z.string(), z.unknown())),
    transitions: section(
      z.strictObject({
        close: name.optional(),
        reopen: name.optional(),
        closeFields: z.record(z.string(), z.unknown()).optional(),
      }),
    ),
  })
  .refine(
    ({ edition, email }) => edition === 'datacenter' || email,
    "Jira Cloud needs the email of the token's owner; for Data Center, set edition: datacenter",
  );

const types = [slack, teams, pagerduty, alertmanager, webhook, github, jira] as const;
const receiver = z.discriminatedUnion(
  'type',
  types,
  `expected a receiver with type: ${types.map(({ shape }) => shape.type.value).join(', ')}`,
);
export const receivers = section(z.record(z.string().regex(/^[\w-]{1,63}$/), receiver));

export type ReceiverConfig = z.infer<typeof receiver>;
export type Settings<Type extends ReceiverConfig['type']> = Extract<ReceiverConfig, { type: Type }>;
export type TicketConfig = Settings<'github' | 'jira'>;

export function isTicket(config: ReceiverConfig): config is TicketConfig {
  return 'closeOnRecovery' in config;
}

export function buttonsOf(config: ReceiverConfig | undefined): Buttons | undefined {
  return config?.type === 'slack' ? config.buttons : undefined;
}

/** The function that serves a receiver. */
export function functionFor(config: ReceiverConfig): 'tickets' | 'notify' {
  return isTicket(config) ? 'tickets' : 'notify';
}

export function secretsOf(config: ReceiverConfig): string[] {
  const given: Partial<Record<string, unknown>> = config;
  return ['token', 'webhookUrl', 'routingKey', 'url', 'secret']
    .flatMap((key) => given[key])
    .filter((value) => typeof value === 'string')
    .filter((value) => SECRET_REFERENCE.test(value));
}
