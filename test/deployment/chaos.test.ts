import { Arena } from '../harness/chaos/arena.ts';
import { campaign } from '../harness/chaos/campaign.ts';
import { describeLab, TOOLS_PATH } from '../harness/support/e2e.ts';

describeLab(
  'chaos, on AWS',
  ({ lab, own }) => {
    test('after one outage of each kind, every promise holds', async () => {
      const arena = own(Object.assign(new Arena(), { isBrief: true }));
      await arena.start(lab, 'chaos', TOOLS_PATH);
      const { problems, figures } = await campaign(arena, {
        seed: 1,
        faults: 11,
        only: ['outages'],
        databases: 4,
      });
      expect(problems).toEqual([]);
      expect(figures.changes).toBeGreaterThanOrEqual(11);
      expect(figures.clicks).toBeGreaterThan(0);
    }, 900_000);
  },
  { tools: true },
);
