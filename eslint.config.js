import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import typescript from 'typescript-eslint';

const within = (parent, names) => names.split(' ').map((name) => `${parent}/${name}`);

/** Each may import only from those before it. Those in one list may not import from each other. */
const LAYERS = [
  ...within(
    'shared/core',
    'text model logs diagnosis scrapes risks operators snapshot rebuild incidents reports diagnose.ts examine.ts foresee.ts check.ts',
  ),
  ...within('shared/platform', 'net config store bus kube aws secrets'),
  'shared/notify',
  ['forwarder', ...within('functions', readdirSync(new URL('functions', import.meta.url)).join(' '))],
  'runtime',
  ['cli', 'infra'],
  'scripts',
  'test',
].map((layer) => [layer].flat());

/** Any operator may build on Patroni, and none on another operator. */
const operators = readdirSync(new URL('shared/core/operators', import.meta.url), { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => `shared/core/operators/${name}`);

const zones = [
  ...LAYERS.flatMap((layer, index) =>
    layer.map((target) => ({
      target,
      from: LAYERS.slice(index)
        .flat()
        .filter((other) => other !== target),
    })),
  ),
  ...operators.map((target) => ({
    target,
    from: operators.filter((other) => other !== target && !other.endsWith('/patroni')),
  })),
]
  .filter(({ from }) => from.length > 0)
  .map((zone) => ({ ...zone, message: 'Imports run one way: see docs/architecture.md.' }));

const SOURCE = '{cli,forwarder,functions,infra,runtime,shared,scripts}/**/*.ts';

export default defineConfig(
  { ignores: ['dist', '.lab', 'cdk.out', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: [SOURCE],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/switch-exhaustiveness-check': [
        'error',
        { considerDefaultExhaustiveForUnions: true },
      ],
    },
  },
  {
    files: ['test/**/*.ts'],
    extends: [typescript.configs.recommended],
    languageOptions: { globals: globals.jest },
  },
  {
    files: [SOURCE],
    plugins: { 'import-x': importX },
    settings: {
      'import-x/extensions': ['.ts'],
      'import-x/parsers': { '@typescript-eslint/parser': ['.ts'] },
      'import-x/resolver-next': [createNodeResolver()],
    },
    rules: {
      'import-x/no-restricted-paths': ['error', { zones, basePath: import.meta.dirname }],
      'import-x/no-cycle': ['error', { ignoreExternal: true }],
    },
  },
  {
    files: ['shared/core/**'],
    rules: {
      'no-restricted-imports': [
        'error',
        { patterns: [{ regex: '^node:(?!util$|crypto$)', message: 'shared/core does no I/O.' }] },
      ],
    },
  },
);
