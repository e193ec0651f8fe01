import { faultySilences } from '../../functions/classify/tags.ts';

const database = { operator: 'cnpg', namespace: 'db', name: 'pg', uid: 'u' };
const tags = (own, ofNamespace?) => ({
  labels: {},
  silencedUntil: own,
  namespace: { labels: {}, silencedUntil: ofNamespace },
});

test.each([
  ['a new bad value', tags('2h'), tags('1h'), ['database is "2h"']],
  ['one that was reported before', tags('2h', '1d'), tags('2h'), ['namespace is "1d"']],
  ['a time', tags('2026-11-02T10:00:00Z'), tags('2h'), []],
])('a silence is warned of once: %s', (_, current, known, expected) => {
  const warnings = faultySilences('lab', database, current, known).flatMap(
    ({ detail }) => detail.warning ?? [],
  );
  expect(warnings.map(({ message }) => /on the (.*?),/.exec(message)[1])).toEqual(expected);
});
