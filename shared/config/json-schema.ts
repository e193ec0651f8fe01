import * as z from 'zod';
import { configSchema } from './schema.ts';
import { LENIENT } from './values.ts';

/** For editors. Rules that span several keys are left to pgwhy itself. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      const { takes } = LENIENT.get(zodSchema) ?? {};
      if (!takes) return;
      const strict = { ...jsonSchema };
      for (const key of Object.keys(strict)) Reflect.deleteProperty(jsonSchema, key);
      jsonSchema.anyOf = [strict, takes === 'null' ? { type: 'null' } : (strict.items as typeof strict)];
    },
  });
  return { title: 'pgwhy configuration', ...schema };
}
