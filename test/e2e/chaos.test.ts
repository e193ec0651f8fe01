import { Arena } from '../harness/chaos/arena.ts';
import { campaign } from '../harness/chaos/campaign.ts';
import { describeLab } from '../harness/support/e2e.ts';

describeLab('chaos, embedded', ({ lab, own }) => {
  test('after one outage of each kind, every promise holds', async () => {
    const arena = own(Object.assign(new Arena(), { isBrief: true }));
    await arena.start(lab, 'chaos');
    const { problems, figures } = await campaign(arena, {
      seed: 1,
      faults: 10,
      only: ['outages'],
      databases: 4,
    });
    expect(problems).toEqual([]);
    expect(figures.changes).toBeGreaterThanOrEqual(10);
    expect(figures.clicks).toBeGreaterThan(0);
  }, 900_000);
});
