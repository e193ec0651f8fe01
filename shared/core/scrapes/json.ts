import type * as z from 'zod';
import { parseOrThrow } from '../model/parse.ts';
import { tryJson } from '../text/json.ts';
import type { Sample } from './sample.ts';
import type { ReplyFormat } from './target.ts';

/** Parsing with the schema is what trims and redacts a reply. */
export function jsonFormat<Schema extends z.ZodType>(
  schema: Schema,
  sampleOf: (status: z.output<Schema>) => Sample,
): ReplyFormat {
  function read(body: string): z.output<Schema> {
    const value = tryJson(body);
    if (value === undefined) throw new Error('it is not JSON, or is cut off');
    return parseOrThrow(schema, value, 'it');
  }
  return {
    parse: (body) => sampleOf(read(body)),
    redact: (body) => `${JSON.stringify(read(body), null, 2)}\n`,
  };
}
