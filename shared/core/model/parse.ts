// Checks values against schemas.
import * as z from 'zod';
import { MalformedError } from './errors.ts';

/** Compiling a large schema takes tens of milliseconds, which a command with a small input would not win back. */
const USES_BEFORE_COMPILING = 30;

const schemas = new WeakMap<z.ZodType, { uses: number; compiled?: z.ZodType }>();

export function safeParse<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
): z.ZodSafeParseResult<z.output<Schema>> {
  let known = schemas.get(schema);
  if (!known) schemas.set(schema, (known = { uses: 0 }));
  if (known.uses++ < USES_BEFORE_COMPILING) return schema.safeParse(value, { jitless: true });
  return ((known.compiled ??= z.compile(schema)) as Schema).safeParse(value);
}

export function parseOrThrow<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  what: string,
): z.output<Schema> {
  const result = safeParse(schema, value);
  if (!result.success) throw new MalformedError(what, result.error);
  return result.data;
}
