import * as z from 'zod';
import { plain } from '../text/plain.ts';
import { redact } from '../text/redact.ts';
import { isTime, NOT_A_TIME } from '../text/time.ts';
import { CHANNEL_ANNOTATION, INSTRUCTIONS } from './annotations.ts';
import { NAME } from './names.ts';

export const name = z.string().regex(NAME.pattern, NAME.hint);

export const time = z.string().refine(isTime, NOT_A_TIME);

const REMEMBERED = { count: 1000, length: 300 };
const harmless = new Set<string>();

/** A fleet's objects repeat a few messages, and each pass over one takes some twenty patterns. */
function redacted(value: string): string {
  if (harmless.has(value)) return value;
  const result = redact(value);
  if (result === value && value.length <= REMEMBERED.length && value.includes(' ')) {
    if (harmless.size === REMEMBERED.count) harmless.clear();
    harmless.add(value);
  }
  return result;
}

/** Free text from a cluster. */
export const text = z.string().overwrite(redacted);

const NAMES =
  /^(?:[\w.:/-]{0,512}(?:@sha256:[\da-f]{64})?|\[ ?(?:"[\w.*-]{1,253}"(?:, ?| ?(?=\]$))){1,256}\])$/;

/** A name, or a JSON list of names, is never altered however much it looks like a secret. Anything else is free text. */
function keepingNames(value: string): string {
  return NAMES.test(value) ? value : redact(value);
}

/** A field that holds the name of an object or an image. Unlike `name`, it accepts whatever it finds. */
export const reference = z.string().overwrite(keepingNames);

/** YAML leaves `cpu: 4` a number. */
export const quantity = z.union([text, z.number().transform(String)]);

export const resourceList = z.record(z.string().regex(/^[\w./-]+$/), quantity);

export const resources = z.object({ requests: resourceList.nullish(), limits: resourceList.nullish() });

/** A status has no room for private state, so the message itself says that pgwhy wrote a condition. */
export const SIGNATURE = ' (pgwhy)';

export const condition = z.object({
  type: text,
  status: z.union([text, z.boolean().transform((value) => (value ? 'True' : 'False'))]),
  reason: text.nullish(),
  message: z
    .string()
    // Ours were redacted before they were signed, and must read back exactly.
    .overwrite((value) => (value.endsWith(SIGNATURE) ? plain(value) : redacted(value)))
    .nullish(),
  lastTransitionTime: time.nullish(),
  observedGeneration: z.number().nullish(),
});
export type ObservedCondition = z.infer<typeof condition>;

const NAMES_A_DATABASE = /^(?:ack|silence|silence-until)\.pgwhy\.io\/[\w.-]{1,63}$/;
const HOLDS_JSON = /^(?:pgwhy\.io\/(?:ack|silence)$|(?:ack|silence)\.pgwhy\.io\/)/;
const MAX_JSON = 2000;

/** Each string is redacted by itself, since redacting the whole could cut it short. */
function redactJson(value: string): string {
  try {
    const reviver = (_: string, each: unknown): unknown =>
      typeof each === 'string' ? keepingNames(each) : each;
    const { at, by, until, reason, endsOnRecovery } = JSON.parse(value.slice(0, MAX_JSON), reviver) as Record<
      string,
      unknown
    >;
    return JSON.stringify({ at, by, until, reason, endsOnRecovery });
  } catch {
    return redact(value);
  }
}

type Kept = Partial<Record<string, string>>;

function keep(all: Record<string, unknown>, keys: string[]): Kept {
  const kept: Kept = {};
  for (const key of keys) {
    const value = all[key];
    if (typeof value === 'string' || typeof value === 'boolean')
      kept[key] = (HOLDS_JSON.test(key) ? redactJson : keepingNames)(String(value));
  }
  return kept;
}

/** Labels and annotations can hold anything, env values included, so only the listed keys are kept. */
export function only(...keys: string[]): z.ZodType<Kept> {
  return z.record(z.string(), z.unknown()).transform((all) => keep(all, keys));
}

const LABELS_KEPT = 64;

/** All labels, for routes to match. Kubernetes holds them to a short alphabet, so they hide no text. */
export const allLabels = z.record(z.string(), z.unknown()).transform((all) =>
  Object.fromEntries(
    Object.entries(all)
      .map(([key, value]) => [key, typeof value === 'string' ? value : JSON.stringify(value)] as const)
      .filter(([key, value]) => /^[\w./-]{1,317}=[\w.-]{0,63}$/.test(`${key}=${value}`))
      .slice(0, LABELS_KEPT),
  ),
);

export const namespaceAnnotations: z.ZodType<Kept> = z
  .record(z.string(), z.unknown())
  .transform((all) =>
    keep(all, [
      ...INSTRUCTIONS,
      CHANNEL_ANNOTATION,
      ...Object.keys(all).filter((key) => NAMES_A_DATABASE.test(key)),
    ]),
  );

/** A label's name, as the configuration gives it. */
export const labelName = z.string().regex(/^[A-Za-z0-9][\w./-]{0,316}$/, 'expected the name of a label');
export const labelSelector = z
  .record(labelName, z.string().regex(/^[\w.-]{1,63}$/, 'expected the value of a label'))
  .refine((all) => Object.keys(all).length > 0, 'expected at least one label');
