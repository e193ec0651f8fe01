// The table of causes is the one source of the schema and the config keys, and the runbooks must agree with it.
import { readFileSync } from 'node:fs';
import { cause, CAUSES, databaseCause } from '../../shared/core/model/causes.ts';
import { formatDuration } from '../../shared/core/text/time.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';

const page = readFileSync(new URL('../../docs/causes.md', import.meta.url), 'utf8');
const runbooks = page.split(/^## /m).flatMap((section) =>
  section
    .split(/^### /m)
    .slice(1)
    .map((text) => ({
      name: text.split('\n')[0],
      group: section.split('\n')[0],
      text: text.replace(/\s+/g, ' '),
    })),
);

test.each(cause.options)('%s has a runbook in its group, which gives any grace period of its own', (name) => {
  const { group, grace } = CAUSES[name];
  const inWords = grace ? formatDuration(grace).replace(/^1h$/, 'an hour').replace(/m$/, ' minutes') : '';
  expect(runbooks.filter((runbook) => runbook.name === name)).toEqual([
    { name, group, text: expect.stringContaining(inWords) },
  ]);
});

test('every runbook in a group of causes is that of a cause', () => {
  const groups = Object.values(CAUSES).map(({ group }) => group);
  expect(runbooks.filter(({ group }) => groups.includes(group)).map(({ name }) => name)).toEqual(
    cause.options,
  );
});

test("a database's causes have a grace key, and a site's have none", () => {
  const takes = (name) => configSchema.safeParse({ grace: { [name]: '1m' } }).success;
  expect(cause.options.filter(takes)).toEqual(databaseCause.options);
  expect(cause.options.filter((name) => !takes(name))).toEqual(['SiteSilent', 'APIServerUnreachable']);
});
