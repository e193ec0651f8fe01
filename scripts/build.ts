import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { relative } from 'node:path';
import { build } from 'esbuild';
import { build as buildChunks } from 'rolldown';
import { BUNDLING, bundleFunctions } from '../infra/bundles.ts';
import { sharedShapes } from './object-spreads.ts';

await rm('dist', { recursive: true, force: true });

const target = 'node20.19';
const [cli, construct, functions] = await Promise.all([
  // Each command loads only its own chunks. Node loads CommonJS chunks 50 ms sooner, and esbuild cannot split those.
  buildChunks({
    input: { pgwhy: 'cli/main.ts' },
    platform: 'node',
    external: ['libsql'],
    resolve: { mainFields: BUNDLING.mainFields, alias: { punycode$: BUNDLING.alias.punycode } },
    transform: { target },
    plugins: [sharedShapes],
    output: {
      dir: 'dist',
      format: 'cjs',
      strict: true,
      comments: false,
      // dist/pgwhy.cjs is the `bin` of package.json. Existing installations link to this path.
      entryFileNames: '[name].cjs',
      chunkFileNames: 'chunks/[name]-[hash].cjs',
      postBanner: ({ isEntry }) => (isEntry ? '#!/usr/bin/env node' : ''),
    },
  }),
  build({
    ...BUNDLING,
    target,
    entryPoints: ['infra/index.ts'],
    outfile: 'dist/cdk.js',
    external: ['aws-cdk-lib', 'constructs'],
  }),
  bundleFunctions('dist/lambda'),
]);
await chmod('dist/pgwhy.cjs', 0o755);

async function licenceOf(folder: string): Promise<string> {
  const file = (await readdir(folder)).find((name) => /^licen[sc]e/i.test(name));
  const { name, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8')) as Record<
    string,
    string
  >;
  return `# ${name ?? folder}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : (license ?? '')}`;
}

const inputs = [
  ...cli.output.flatMap((file) => ('moduleIds' in file ? file.moduleIds.map((id) => relative('.', id)) : [])),
  ...Object.keys({ ...construct.metafile.inputs, ...functions.inputs }),
];
const bundled = new Set(inputs.flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
await writeFile(
  'dist/THIRD_PARTY_LICENSES',
  (await Promise.all([...bundled].sort().map(licenceOf))).join('\n\n'),
);
