// Writes docs/schemas/ from the zod contracts. A test fails when they are out of date.
import { mkdir, writeFile } from 'node:fs/promises';
import { eventSchemas } from '../shared/contracts/json-schema.ts';

await mkdir('docs/schemas', { recursive: true });
for (const [type, schema] of eventSchemas())
  await writeFile(`docs/schemas/${type}.json`, `${JSON.stringify(schema)}\n`);
