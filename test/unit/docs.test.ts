import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configJsonSchema } from '../../shared/platform/config/json-schema.ts';
import { parseConfig } from '../../shared/platform/config/load.ts';
import { cause } from '../../shared/core/model/causes.ts';
import { validator } from '../harness/services/specs.ts';
import { ROOT } from '../harness/support/cli.ts';
import { parse } from '../harness/support/yaml.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');
const pages = [
  'README.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const anchorsOf = (page) =>
  [...read(page).matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every cause has a runbook at the anchor that messages link to', () => {
  expect(anchorsOf('docs/causes.md')).toEqual(
    expect.arrayContaining(cause.options.map((name) => name.toLowerCase())),
  );
});

test.each(pages)('every link in %s leads somewhere', (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(
    ([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test('every sample of the configuration is valid, to pgwhy and to the schema for editors', () => {
  const samples = pages.flatMap((page) =>
    [...read(page).matchAll(/^( *)# pgwhy\.yaml\n(.*?)^\1```/gms)].map((match) => match[2]),
  );
  expect(samples.length).toBeGreaterThan(5);
  const schema = JSON.parse(read('docs/schemas/config.json'));
  expect(schema).toEqual(configJsonSchema());
  const check = validator(schema);
  for (const sample of [
    ...samples,
    read('examples/aws.yaml'),
    read('examples/pgwhy.yaml'),
    'routes:\ngrace:',
  ]) {
    parseConfig(sample, 'pgwhy.yaml');
    check(parse(sample));
  }
  for (const wrong of [
    'incidents: { setle: 1s }',
    'routes: [{ to: a, match: { severity: high } }]',
    'receivers: { a: { type: jira } }',
  ])
    expect(() => check(parse(wrong))).toThrow();
});
