// Writes docs/schemas/ and the chart's schemas of the config from the zod contracts. Tests fail when they are out of date.
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { format, resolveConfig } from 'prettier';
import { chartConfigSchema, configJsonSchema } from '../shared/platform/config/json-schema.ts';
import { eventSchemas } from '../shared/core/snapshot/json-schema.ts';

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
const VALUES = 'infra/chart/values.schema.json';
const values = JSON.parse(await readFile(VALUES, 'utf8')) as { properties: { config: object } };
values.properties.config = chartConfigSchema();
await write(VALUES, values);
