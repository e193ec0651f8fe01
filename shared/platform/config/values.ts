// The kinds of value that the configuration's sections share.
import * as z from 'zod';
import { NAMESPACE } from '../../core/model/names.ts';

export { duration } from '../../core/model/duration.ts';

/**
 * A JSON Schema pattern whose error lists `examples` and not the value. With a plain `pattern`, Helm would print the
 * value, which may be a secret.
 */
function unquoted(pattern: string, examples: string[]): z.GlobalMeta {
  return { if: { pattern }, else: { enum: examples } };
}

export const namespace = z.string().regex(NAMESPACE.pattern, NAMESPACE.hint);

export const SECRET_REFERENCE = /^(?:env|file|aws-secret):.+/;
const SECRET_HINT =
  'expected a reference such as env:NAME, file:PATH or aws-secret:NAME, never the secret itself';
const SECRET_FORMS = ['env:NAME', 'file:PATH', 'aws-secret:NAME'];
export const secret = z
  .string(SECRET_HINT)
  .refine((text) => SECRET_REFERENCE.test(text), SECRET_HINT)
  .meta(unquoted(SECRET_REFERENCE.source, SECRET_FORMS));

const ADDRESS = /^https?:\/\/[^@/\s]+(\/\S*)?$/;
const ADDRESS_FORMS = ['https://HOST/PATH', 'http://HOST/PATH'];
const isAddress = (text: string): boolean => ADDRESS.test(text) && URL.canParse(text);
const ADDRESS_HINT = 'expected an http or https URL without a password';
export const address = z
  .string(ADDRESS_HINT)
  .refine(isAddress, ADDRESS_HINT)
  .meta(unquoted(ADDRESS.source, ADDRESS_FORMS));

export const addressOrSecret = z
  .string(ADDRESS_HINT)
  .refine(
    (text) => isAddress(text) || SECRET_REFERENCE.test(text),
    `${ADDRESS_HINT}, or a reference such as env:NAME`,
  )
  .meta(unquoted(`${ADDRESS.source}|${SECRET_REFERENCE.source}`, [...ADDRESS_FORMS, ...SECRET_FORMS]));

/** Marks schemas that also accept null or a single item, which zod's generated JSON Schema would reject. */
export const LENIENT = z.registry<{ takes: 'null' | 'one' }>();

/** A section with nothing under it is null in YAML. */
export function section<Schema extends z.ZodType>(
  schema: Schema,
  empty: unknown = {},
): z.ZodType<z.output<Schema>> {
  return z
    .preprocess((value) => value ?? empty, schema)
    .prefault(empty)
    .register(LENIENT, { takes: 'null' });
}

/** One value stands for a list of one. */
export function oneOrMore<Schema extends z.ZodType>(item: Schema): z.ZodType<z.output<Schema>[]> {
  return z
    .preprocess(
      (value) => (Array.isArray(value) ? (value as unknown[]) : [value]),
      z.array(item).min(1, 'expected at least one'),
    )
    .register(LENIENT, { takes: 'one' });
}
