import { build, type BuildOptions, type Metafile } from 'esbuild';
import { subscriptions } from '../shared/platform/bus/subscriptions.ts';

export const BUNDLING = {
  bundle: true,
  format: 'esm',
  platform: 'node',
  mainFields: ['module', 'main'],
  // A dependency of client-node asks for Node's own, which prints a deprecation warning since Node 21.
  alias: { punycode: 'punycode/punycode.js' },
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
} satisfies BuildOptions;

export const FOR_LAMBDA = { target: 'node24', minify: true, keepNames: true } satisfies BuildOptions;

/** Writes `NAME.mjs` for each function. The SDK is bundled too, so that what runs is what was tested. */
export async function bundleFunctions(outdir: string): Promise<Metafile> {
  const entryPoints = Object.fromEntries(
    [...Object.keys(subscriptions), 'buttons'].map((name) => [name, `functions/${name}/lambda.ts`]),
  );
  return (await build({ ...BUNDLING, ...FOR_LAMBDA, entryPoints, outdir, outExtension: { '.js': '.mjs' } }))
    .metafile;
}
