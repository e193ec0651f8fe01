// Writes docs/schemas/ from the zod contracts. A test fails when they are out of date.
import { mkdir, writeFile } from 'node:fs/promises';
import { configJsonSchema } from '../shared/config/json-schema.ts';
import { eventSchemas } from '../shared/contracts/json-schema.ts';

await mkdir('docs/schemas', { recursive: true });
for (const [type, schema] of [...eventSchemas(), ['config', configJsonSchema()] as const])
  await writeFile(`docs/schemas/${type}.json`, `${JSON.stringify(schema)}\n`);
