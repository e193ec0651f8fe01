import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });

const { metafile } = await build({
  entryPoints: { pgwhy: 'cli/main.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  external: ['libsql'],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});
await chmod('dist/pgwhy.js', 0o755);

async function licenceOf(folder: string): Promise<string> {
  const file = (await readdir(folder)).find((name) => /^licen[sc]e/i.test(name));
  const { name, license } = JSON.parse(await readFile(`${folder}/package.json`, 'utf8')) as Record<
    string,
    string
  >;
  return `# ${name ?? folder}\n\n${file ? await readFile(`${folder}/${file}`, 'utf8') : (license ?? '')}`;
}

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
);
await writeFile(
  'dist/THIRD_PARTY_LICENSES',
  (await Promise.all([...bundled].sort().map(licenceOf))).join('\n\n'),
);
