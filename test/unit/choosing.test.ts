import { didYouMean } from '../../cli/candidates.ts';
import { diagnoseAlone } from '../../cli/output/commands.ts';
import { matcherOf, parseSelector } from '../../cli/selector.ts';

test.each([
  ['', true],
  ['team=payments', true],
  [' team == payments , tier ', true],
  ['team=shop', false],
  ['team!=shop,zone!=a', true],
  ['team in (shop, payments),example.com/tier notin (dev)', true],
  ['team notin (shop,payments)', false],
  ['tier=', true],
  ['zone=', false],
  ['!team', false],
  ['!constructor', true],
])('the selector "%s" matches: %s', (selector, expected) => {
  expect(matcherOf(parseSelector(selector, undefined))({ team: 'payments', tier: '' })).toBe(expected);
});

test.each(['team=a,', 'team:payments', 'team in payments', '!=a', 'team=a b', 'team=“a”'])(
  '"%s" is refused with the right form',
  (selector) => expect(() => parseSelector(selector, undefined)).toThrow('such as team=payments'),
);

test('the likeliest candidates come first, and the rest are counted', () => {
  const known = [...'abcdefg', 'orders', 'ordres'].map((name) => ({
    namespace: name === 'ordres' ? 'other' : 'db',
    name,
  }));
  expect(didYouMean({ namespace: 'db', name: 'ordres' }, known)).toBe(
    '; there are other/ordres, db/orders, db/a, db/b, db/c and 4 more',
  );
  expect(didYouMean({ name: 'pg' }, [])).toBe('');
});

test("the command under a fleet reads the same files, or the database's own context", () => {
  const cluster = { namespace: 'db', name: 'pg' };
  expect(diagnoseAlone({ filename: ['my dump'], at: 0 }, cluster)).toBe(
    "pgwhy diagnose db/pg -f 'my dump' --at 1970-01-01T00:00:00Z",
  );
  expect(diagnoseAlone({ context: 'us' }, { ...cluster, context: 'eu' })).toBe(
    'pgwhy --context eu diagnose db/pg',
  );
});
