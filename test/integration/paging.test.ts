// A pager must be left on the right side of the end, and wake people only for what it is routed.
import { startHook, startPagerDuty } from '../harness/services/sinks.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';

const use = useServices();
const OPEN = 'crashing@0 crashing@10';
const [UNCLEAR, DEFINITE] = [{ status: 502 }, { status: 429, headers: { 'retry-after': '200' } }];

async function paging() {
  const pager = await use(startPagerDuty);
  const pipeline = new Pipeline({ receivers: { pager: pager.receiver } });
  const see = (timeline, fault?) => ((pager.spoil = () => fault), pipeline.see(timeline));
  return { pager, see };
}

test('a resolve that may have been lost is sent again, though a refused relapse came between', async () => {
  const { pager, see } = await paging();
  await see(OPEN);
  await see('fine@100 fine@160', UNCLEAR);
  await see('crashing@160.1', UNCLEAR);
  await see('crashing@170 wait@200', DEFINITE);
  await see('fine@210 fine@270 wait@2000');
  expect(pager.open.size).toBe(0);
});

test('a page that may have been lost is sent again, though a refused resolve came between', async () => {
  const { pager, see } = await paging();
  await see(`${OPEN} fine@100`, UNCLEAR);
  await see('wait@159.9', UNCLEAR);
  await see('fine@160 wait@200', DEFINITE);
  await see('crashing@210 crashing@220 wait@2000');
  expect(pager.open.size).toBe(1);
});

test('a page ends when the database serves again, so that a second outage is a second page', async () => {
  const { pager, see } = await paging();
  await see(`${OPEN} limping@100`);
  expect(pager.open.size).toBe(0);
  await see('crashing@5000');
  expect([pager.pages.length, pager.open.size]).toEqual([2, 1]);
});

test('a webhook that may have had the first message gets it under the same id, and then what has changed', async () => {
  const hook = await use(startHook);
  hook.spoil = (_, index) => (index ? undefined : 'lose-reply');
  await new Pipeline({ receivers: { hook: hook.receiver } }).see(`${OPEN} oom@10.5 wait@100`);
  expect([hook.types(), hook.events[1].id]).toEqual(['opened opened changed', hook.events[0].id]);
});
