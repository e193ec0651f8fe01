import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const pure = ['contracts', 'text', 'snapshot', 'operators', 'logs', 'diagnosis', 'incidents', 'rebuild'];
const effects = ['kube', 'store', 'bus', 'delivery', 'receivers', 'config', 'aws', 'net'];

const folders = (names) => `^(\\.\\./)+(${names.join('|')})/`;
const forbid = (files, ...patterns) => ({
  files,
  rules: {
    'no-restricted-imports': [
      'error',
      {
        patterns: patterns.map((regex) => ({
          regex,
          message: 'Imports run one way: see docs/architecture.md.',
        })),
      },
    ],
  },
});
const aboveShared = folders(['cli', 'infra', 'forwarder', 'functions', 'test']);

export default defineConfig(
  { ignores: ['dist', '.lab', 'cdk.out', 'coverage'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['{cli,forwarder,functions,infra,shared,scripts}/**/*.ts'],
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
  forbid(['cli/**'], folders(['infra', 'test'])),
  forbid(['infra/**'], folders(['cli', 'test'])),
  forbid(['forwarder/**'], folders(['cli', 'infra', 'functions', 'test'])),
  // From a function's folder, the only way out is to shared.
  forbid(['functions/**'], '^\\.\\./(?!\\.\\./shared/)'),
  forbid(['shared/**'], aboveShared),
  forbid([`shared/{${pure.join(',')}}/**`], aboveShared, folders(effects), '^node:(?!util$|crypto$)'),
);
