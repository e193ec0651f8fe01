import * as z from 'zod';
import { configSchema } from './schema.ts';
import { LENIENT } from './values.ts';

type JsonSchema = z.core.JSONSchema.JSONSchema;

const has = (key: string, value: string): JsonSchema => ({
  required: [key],
  properties: { [key]: { const: value } },
});

/** Which keys go together. zod has these rules as functions, which JSON Schema cannot be made from. */
const RECEIVER_RULES: JsonSchema[] = [
  {
    if: has('type', 'slack'),
    then: {
      if: { required: ['webhookUrl'] },
      then: { properties: { token: false, channel: false } },
      else: { required: ['token', 'channel'] },
    },
  },
  { if: { allOf: [has('type', 'alertmanager'), { required: ['user'] }] }, then: { required: ['token'] } },
  { if: has('type', 'jira'), then: { if: has('edition', 'datacenter'), else: { required: ['email'] } } },
];
const SITE_RULES: JsonSchema[] = [
  { if: has('access', 'eks'), then: { required: ['clusterName'] }, else: { properties: { vpc: false } } },
];

/**
 * For editors and the Helm chart. Choices are written with `if`, so that a validator reports the one mistake, and not
 * how the value fails every alternative. Only pgwhy itself checks the lengths of durations.
 */
export function configJsonSchema(): JsonSchema {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    override({ zodSchema, jsonSchema }) {
      const { takes } = LENIENT.get(zodSchema) ?? {};
      if (takes === 'null') Object.assign(jsonSchema, { type: [jsonSchema.type, 'null'] });
      else if (takes === 'one') replace(jsonSchema, oneOrList({ ...jsonSchema }));
      else if (zodSchema instanceof z.ZodDiscriminatedUnion && jsonSchema.oneOf)
        replace(jsonSchema, byKey(zodSchema.def.discriminator, jsonSchema.oneOf));
    },
  });
  const rules = { receivers: RECEIVER_RULES, sites: SITE_RULES };
  for (const [key, allOf] of Object.entries(rules)) {
    const section = schema.properties?.[key] as JsonSchema;
    section.additionalProperties = { allOf: [section.additionalProperties as JsonSchema, ...allOf] };
  }
  return { title: 'pgwhy configuration', ...schema };
}

/** The chart's `config` value, which may also be text or absent, and whose `site` the chart may override. */
export function chartConfigSchema(): object {
  const { properties, additionalProperties } = configJsonSchema();
  return {
    description: "pgwhy's config file. `npm run schemas` writes this part.",
    type: ['object', 'string', 'null'],
    properties: { ...properties, site: {} },
    additionalProperties,
  };
}

function replace(schema: JsonSchema, replacement: JsonSchema): void {
  for (const key of Object.keys(schema)) Reflect.deleteProperty(schema, key);
  Object.assign(schema, replacement);
}

function oneOrList(list: JsonSchema): JsonSchema {
  return { if: { type: 'array' }, then: list, else: list.items as JsonSchema };
}

function byKey(key: string, options: JsonSchema[]): JsonSchema {
  const valueIn = (option: JsonSchema): string => (option.properties?.[key] as JsonSchema).const as string;
  return {
    type: 'object',
    required: [key],
    properties: { [key]: { enum: options.map(valueIn) } },
    allOf: options.map((option) => ({ if: has(key, valueIn(option)), then: option })),
  };
}
