// Writes docs/schemas/ and the chart's schemas, from the zod contracts and chart-values.json. Tests fail when they are out of date.
import { mkdir, writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { chartConfigSchema, configJsonSchema } from '../shared/platform/config/json-schema.ts';
import { eventSchemas } from '../shared/core/snapshot/json-schema.ts';
import values from './chart-values.json' with { type: 'json' };

async function write(filepath: string, schema: unknown): Promise<void> {
  await writeFile(
    filepath,
    await format(JSON.stringify(schema), { ...(await resolveConfig(filepath)), filepath }),
  );
}

await mkdir('docs/schemas', { recursive: true });
for (const [type, schema] of [...eventSchemas(), ['config', configJsonSchema()] as const])
  await write(`docs/schemas/${type}.json`, schema);

// Templates cannot read values.schema.json, so they get a file of their own.
await write('infra/chart/config.schema.json', configJsonSchema());
await write('infra/chart/values.schema.json', {
  ...values,
  properties: { ...values.properties, config: chartConfigSchema() },
});
