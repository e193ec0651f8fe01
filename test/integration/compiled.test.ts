// A schema that is used often is compiled. It must go on trimming and redacting exactly as before.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { adaptersIn } from '../../shared/core/check.ts';
import { safeParse } from '../../shared/core/model/parse.ts';
import { OPERATORS } from '../../shared/core/operators/operators.ts';
import { COMMON_KINDS } from '../../shared/core/risks/objects.ts';
import { kindOf, PARTS } from '../../shared/core/snapshot/parts.ts';
import { schemaOf } from '../../shared/core/snapshot/schema.ts';
import { ROOT } from '../harness/support/cli.ts';

const FIXTURES = join(ROOT, 'test/fixtures');
const SECRET = 'hunter2hunter2';
const withSecrets = (key, value) => (key === 'message' ? `${value} password=${SECRET}` : value);
const objects = readdirSync(FIXTURES, { recursive: true })
  .filter((file) => file.endsWith('objects.json'))
  .flatMap((file) => JSON.parse(readFileSync(join(FIXTURES, file), 'utf8'), withSecrets).items ?? []);

const ofSnapshots = [
  ...PARTS.map((part) => [kindOf(part).kind, schemaOf(part)]),
  ...OPERATORS.map(({ resource }) => [resource.kind, resource.schema]),
];
const ofRisks = [...COMMON_KINDS, ...adaptersIn().map(({ kind }) => kind)].map((each) => [
  each.kind,
  each.schema(),
]);

function compare(schemas) {
  const outcome = ({ data, error }) => JSON.stringify(data ?? error.issues);
  return schemas.flatMap(([kind, schema]) => {
    const own = objects.filter((object) => object.kind === kind);
    for (let uses = 0; own[0] && uses < 100; uses++) safeParse(schema, own[0]);
    return own.map((object) => {
      const compiled = outcome(safeParse(schema, object));
      expect(compiled).toBe(outcome(schema.safeParse(object, { jitless: true })));
      return compiled;
    });
  });
}

test('the recorded objects give the same snapshots, with no secret', () => {
  const results = compare(ofSnapshots);
  expect(results.filter((text) => text.includes('password=')).length).toBeGreaterThan(100);
  expect(results.filter((text) => text.includes(SECRET))).toEqual([]);
});

test('they give the same objects to check', () => {
  expect(compare(ofRisks).length).toBeGreaterThan(100);
});
