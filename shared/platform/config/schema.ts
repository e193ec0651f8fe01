import * as z from 'zod';
import { diagnosisSchema } from './diagnosis.ts';
import { incidents, links } from './incidents.ts';
import { postgresMetrics } from './postgres-metrics.ts';
import { receivers } from './receivers.ts';
import { checkReceiverNames, routes, silences } from './routes.ts';
import { duration, namespace, secret, section } from './values.ts';

const ids = (prefix: string): z.ZodType<string[]> => z.array(z.string().startsWith(prefix)).min(1);

const site = z
  .strictObject({
    access: z.enum(['eks', 'agent']),
    clusterName: z
      .string()
      .regex(/^[0-9A-Za-z][\w-]{0,99}$/)
      .optional(),
    vpc: z.strictObject({ subnetIds: ids('subnet-'), securityGroupIds: ids('sg-') }).optional(),
    serviceAccount: z
      .string()
      .regex(/^[a-z0-9-]+\/[a-z0-9.-]+$/, 'expected NAMESPACE/NAME')
      .default('pgwhy/pgwhy'),
    oidcProviderArn: z
      .string()
      .regex(/^arn:[\w-]+:iam::\d{12}:oidc-provider\/.+/, 'expected the ARN of an IAM OIDC provider')
      .optional(),
    principalArn: z
      .string()
      .regex(/^arn:[\w-]+:iam::\d{12}:.+/, 'expected the ARN of an IAM principal')
      .optional(),
  })
  .refine(({ access, clusterName }) => access !== 'eks' || clusterName, 'access: eks needs clusterName')
  .refine(({ access, vpc }) => access === 'eks' || !vpc, 'vpc needs access: eks');

/** These become parts of the names of roles and queues. */
const awsName = (length: number): z.ZodString =>
  z
    .string()
    .regex(
      new RegExp(`^[a-z0-9](?:[a-z0-9-]{0,${length - 2}}[a-z0-9])?$`),
      `expected up to ${length} lower-case letters, digits and hyphens`,
    );

export const configSchema = z
  .strictObject({
    site: z
      .string()
      .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'expected up to 63 letters, digits, dots, hyphens and underscores')
      .optional(),
    namespaces: section(z.array(namespace), []),
    ...diagnosisSchema.shape,
    api: section(z.strictObject({ requestsPerSecond: z.int().min(1).max(10_000).optional() })),
    postgresMetrics,
    metrics: section(z.strictObject({ perDatabase: z.boolean().default(false) })),
    incidents,
    receivers,
    routes,
    silences,
    links,
    audit: section(z.strictObject({ retention: duration.prefault('90d') })),
    heartbeat: section(
      z.strictObject({
        url: secret.optional(),
        interval: duration.pipe(z.number().min(1000, 'expected 1s or more')).prefault('60s'),
      }),
    ),
    watchdog: section(z.strictObject({ silentAfter: duration.prefault('5m') })),
    aws: section(
      z.strictObject({
        name: awsName(20).min(3).default('pgwhy'),
        region: z
          .string()
          .regex(/^[a-z0-9-]+$/)
          .optional(),
        /** Caps the function behind the public URL. A new account has no concurrency to reserve. */
        buttonsConcurrency: z.int().min(1).max(1000).optional(),
      }),
    ),
    sites: section(z.record(awsName(32), site)),
  })
  .refine(({ heartbeat, watchdog }) => watchdog.silentAfter >= 2 * heartbeat.interval, {
    path: ['watchdog', 'silentAfter'],
    error: 'expected at least twice heartbeat.interval, or one late heartbeat would raise an incident',
  })
  .superRefine(checkReceiverNames);

export type Config = z.infer<typeof configSchema>;
export type SiteConfig = Config['sites'][string];

/** A function that writes to Kubernetes. */
export type Writer = 'conditions' | 'remediate';

export function writersOf({ conditions, remediation: { mode } }: Config): Writer[] {
  return [
    ...(conditions.enabled ? (['conditions'] as const) : []),
    ...(mode === 'suggest' ? [] : (['remediate'] as const)),
  ];
}
