// Bundles the command, as cli/launch.ts expects to find it.
import { execFileSync } from 'node:child_process';
import { chmod, readdir } from 'node:fs/promises';
import { build, type BuildOptions, type Metafile, type Plugin } from 'esbuild';

const withoutLiveCode: Plugin = {
  name: 'without-live-code',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\/commands\/|\/live\.ts$/ }, ({ path }) =>
      path.endsWith('/diagnose.ts') ? undefined : { external: true },
    );
    // commander loads it for subcommands that are programs of their own.
    bundler.onResolve({ filter: /^node:child_process$/ }, ({ path }) => ({ path, namespace: 'empty' }));
    bundler.onLoad({ filter: /./, namespace: 'empty' }, () => ({ contents: '' }));
  },
};

// V8 compiles a function when it is first called, so the bytecode is taken after a diagnosis.
const SAVE_BYTECODE = `
  process.execArgv = [];
  const { script } = require('./dist/pgwhy.cjs');
  process.on('exit', (code) => {
    fs.writeFileSync('dist/saved.bytecode', script.createCachedData());
    if (code === 1) process.exitCode = 0;
  });`;

export async function bundleCommand(common: BuildOptions & { metafile: true }): Promise<Metafile> {
  const script = { ...common, format: 'cjs', banner: {} } as const;
  const [{ metafile }] = await Promise.all([
    // Each command loads only its own chunks.
    build({ ...common, entryPoints: ['cli/main.ts'], splitting: true, external: ['libsql'] }),
    build({
      ...script,
      entryPoints: { saved: 'cli/main.ts' },
      plugins: [withoutLiveCode],
      banner: { js: '(function (require) {' },
      footer: { js: '})' },
      supported: { 'dynamic-import': false },
      minify: true,
      lineLimit: 200,
    }),
    build({
      ...script,
      entryPoints: { pgwhy: 'cli/launch.ts' },
      bundle: false,
      outExtension: { '.js': '.cjs' },
    }),
  ]);
  await chmod('dist/pgwhy.cjs', 0o755);
  const dumps = (await readdir('examples/dumps')).flatMap((name) => ['-f', `examples/dumps/${name}`]);
  execFileSync(process.execPath, ['-e', SAVE_BYTECODE, 'pgwhy', 'diagnose', ...dumps]);
  return metafile;
}
