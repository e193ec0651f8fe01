import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { BUNDLING, bundleFunctions } from '../infra/bundles.ts';

await rm('dist', { recursive: true, force: true });

const common = { ...BUNDLING, outdir: 'dist', target: 'node20.19' };
const [cli, construct, functions] = await Promise.all([
  // Each command loads only its own chunks.
  build({ ...common, entryPoints: ['cli/main.ts'], splitting: true, external: ['libsql'] }),
  build({ ...common, entryPoints: { cdk: 'infra/index.ts' }, external: ['aws-cdk-lib', 'constructs'] }),
  bundleFunctions('dist/lambda'),
]);

// The `bin` of package.json. Existing installations link to this path.
await writeFile('dist/pgwhy.cjs', "#!/usr/bin/env node\nimport('./main.js');\n", { mode: 0o755 });

async function licenceOf(folder: string): Promise<string> {
  const file = (await readdir(folder)).find((name) => /^licen[sc]e/i.test(name));
  const { name, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8')) as Record<
    string,
    string
  >;
  return `# ${name ?? folder}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : (license ?? '')}`;
}

const bundled = new Set(
  Object.keys({ ...cli.metafile.inputs, ...construct.metafile.inputs, ...functions.inputs }).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
);
await writeFile(
  'dist/THIRD_PARTY_LICENSES',
  (await Promise.all([...bundled].sort().map(licenceOf))).join('\n\n'),
);
