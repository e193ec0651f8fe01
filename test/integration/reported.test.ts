// Failures from public reports, rebuilt as dumps. The expectations are model-labelled.
import { casesIn, missesOf, reportOn } from '../harness/cases/cases.ts';
import { ROOT } from '../harness/support/cli.ts';

test.each(casesIn(`${ROOT}/test/fixtures/cases-reported`))('$name', async (each) => {
  expect(missesOf(await reportOn(each), each.expected)).toEqual([]);
});
