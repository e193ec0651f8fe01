// The lint rules that hold the layout, and the folders that may name an operator.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { ROOT } from '../harness/support/cli.ts';

const LINT = `
  import { ESLint } from 'eslint';
  import typescript from 'typescript-eslint';
  const eslint = new ESLint({ overrideConfig: typescript.configs.disableTypeChecked });
  const found = [];
  for (const [filePath, text] of JSON.parse(process.argv[1]))
    found.push((await eslint.lintText(text, { filePath }))[0].messages.map(({ ruleId }) => ruleId));
  console.log(JSON.stringify(found));`;

const [DIRECTION, CIRCLE] = ['import-x/no-restricted-paths', 'import-x/no-cycle'];
const IMPORTS = [
  ['shared/core/text/time.ts', '../../platform/net/proxy.ts', DIRECTION],
  ['shared/core/diagnosis/health.ts', '../rebuild/limits.ts', DIRECTION],
  ['shared/core/operators/patroni/logs.ts', '../cnpg/annotations.ts', DIRECTION],
  ['functions/audit/handler.ts', '../classify/tags.ts', DIRECTION],
  ['runtime/v8.ts', '../cli/output/colour.ts', DIRECTION],
  ['shared/core/text/plain.ts', './redact.ts', CIRCLE],
  ['shared/core/text/time.ts', 'node:fs', 'no-restricted-imports'],
  ['cli/main.ts', '../shared/core/text/time.ts', undefined],
];

test('the linter refuses an import against the layers, a circle, and I/O in the core', () => {
  const files = IMPORTS.map(([file, from]) => [
    file,
    `import * as other from '${from}';\nexport { other };\n`,
  ]);
  const found = execFileSync(process.execPath, ['--input-type=module', '-e', LINT, JSON.stringify(files)], {
    cwd: ROOT,
  });
  expect(JSON.parse(found)).toEqual(IMPORTS.map(([, , rule]) => (rule ? [rule] : [])));
});

test('no source file outside operators/ mentions Zalando, Spilo or Patroni', () => {
  const files = ['cli', 'forwarder', 'functions', 'infra', 'runtime', 'scripts', 'shared']
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((file) => join(folder, file)),
    )
    .filter((file) => file.endsWith('.ts') && !file.startsWith('shared/core/operators/'));
  expect(files.length).toBeGreaterThan(100);
  expect(
    files.filter((file) => /zalando|spilo|patroni/i.test(readFileSync(join(ROOT, file), 'utf8'))),
  ).toEqual([]);
});

test('incidents and report start without the schemas, which take longer to load than a report to write', async () => {
  const eager = {
    name: 'eager',
    setup: ({ onResolve }) =>
      onResolve({ filter: /./ }, ({ kind }) => (kind === 'dynamic-import' ? { external: true } : undefined)),
  };
  const { metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ['cli/main.ts', 'cli/commands/incidents.ts', 'cli/commands/report.ts'],
    bundle: true,
    packages: 'external',
    platform: 'node',
    plugins: [eager],
    outdir: 'unused',
    write: false,
    metafile: true,
  });
  const inputs = Object.entries(metafile.inputs);
  const importersOf = (name) =>
    inputs.filter(([, { imports }]) => imports.some(({ path }) => path === name)).map(([file]) => file);
  expect(importersOf('libsql')).toHaveLength(1);
  expect(importersOf('zod')).toEqual([]);
});
