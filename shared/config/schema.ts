import parseDuration from 'parse-duration';
import * as z from 'zod';
import { cause } from '../contracts/diagnosis.ts';

const DURATION_HINT = 'expected a duration such as 30s, 5m or 1h30m';

/** Milliseconds. A bare number other than zero is refused: its unit would be a guess. */
export const duration = z
  .union([z.string(), z.literal(0).transform(() => '0s')], DURATION_HINT)
  .pipe(z.string().regex(/^(?:0|(?:\d+(?:\.\d+)?(?:ms|s|m|h|d|w) ?)+)$/, DURATION_HINT))
  .transform((text) => Math.round(parseDuration(text) ?? 0));

const SECRET_HINT = 'expected a reference such as env:NAME or file:PATH, never the secret itself';
const secret = z.string(SECRET_HINT).regex(/^(?:env|file):.+/, SECRET_HINT);

export const namespace = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'expected the name of a namespace');

const slack = z
  .strictObject({
    type: z.literal('slack'),
    token: secret.optional(),
    channel: z.string().min(1).optional(),
    apiUrl: z.url({ protocol: /^https?$/ }).optional(),
    webhookUrl: secret.optional(),
  })
  .refine(
    ({ token, channel, webhookUrl }) => (webhookUrl ? !token && !channel : token && channel),
    'expected either token and channel, or webhookUrl',
  );

/** A section with nothing under it is null in YAML. */
function section<Schema extends z.ZodType>(schema: Schema, empty: unknown = {}): z.ZodType<z.output<Schema>> {
  return z.preprocess((value) => value ?? empty, schema).prefault(empty);
}

export const configSchema = z.strictObject({
  site: z
    .string()
    .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'expected up to 63 letters, digits, dots, hyphens and underscores')
    .optional(),
  namespaces: section(z.array(namespace), []),
  conditions: section(
    z.strictObject({
      enabled: z.boolean().default(true),
      prefix: z
        .string()
        .max(254)
        .regex(
          /^(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*\/)?$/,
          'expected a DNS name and a slash, such as pgwhy.io/',
        )
        .default(''),
      stalled: z.boolean().default(false),
    }),
  ),
  grace: section(
    z.strictObject(
      Object.fromEntries(['default', ...cause.options].map((key) => [key, duration.optional()])),
    ),
  ),
  incidents: section(
    z.strictObject({ settle: duration.prefault('10s'), resolveAfter: duration.prefault('60s') }),
  ),
  receivers: section(
    z.record(
      z.string().regex(/^[\w-]{1,63}$/),
      z.discriminatedUnion('type', [slack], 'expected a receiver with type: slack'),
    ),
  ),
  audit: section(z.strictObject({ retention: duration.prefault('90d') })),
});

export type Config = z.infer<typeof configSchema>;
export type ReceiverConfig = Config['receivers'][string];
