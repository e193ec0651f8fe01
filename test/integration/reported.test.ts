// Failures from public reports, rebuilt as dumps, and recordings of a real operator. The expectations are model-labelled.
import { casesIn, missesOf, reportOn } from '../harness/cases/cases.ts';
import { ROOT } from '../harness/support/cli.ts';

const cases = ['cases-reported', 'cases-blind', 'cases-real'].flatMap((name) =>
  casesIn(`${ROOT}/test/fixtures/${name}`),
);

test.each(cases.filter(({ expected }) => !expected.missed))('$name', async (each) => {
  expect(missesOf(await reportOn(each), each.expected)).toEqual([]);
});

test.each(cases.filter(({ expected }) => expected.missed))('$name is at least reported', async (each) => {
  expect((await reportOn(each)).health).toMatch(/^(?:Degraded|Down)$/);
});
