import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';
import { BUNDLING, bundleFunctions } from '../infra/bundles.ts';
import { bundleCommand } from './command.ts';

await rm('dist', { recursive: true, force: true });

const common = { ...BUNDLING, outdir: 'dist', target: 'node20.19' };
const [cli, construct, functions] = await Promise.all([
  bundleCommand(common),
  build({ ...common, entryPoints: { cdk: 'infra/index.ts' }, external: ['aws-cdk-lib', 'constructs'] }),
  bundleFunctions('dist/lambda'),
]);

async function licenceOf(folder: string): Promise<string> {
  const file = (await readdir(folder)).find((name) => /^licen[sc]e/i.test(name));
  const { name, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8')) as Record<
    string,
    string
  >;
  return `# ${name ?? folder}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : (license ?? '')}`;
}

const bundled = new Set(
  Object.keys({ ...cli.inputs, ...construct.metafile.inputs, ...functions.inputs }).flatMap(
    (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? [],
  ),
);
await writeFile(
  'dist/THIRD_PARTY_LICENSES',
  (await Promise.all([...bundled].sort().map(licenceOf))).join('\n\n'),
);
