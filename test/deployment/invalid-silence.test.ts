import { Arena } from '../harness/chaos/arena.ts';
import { describeLab, TOOLS_PATH } from '../harness/support/e2e.ts';
import { expectInvalidSilences } from '../harness/support/silence-contract.ts';

describeLab(
  'a silence that is not a time, on AWS',
  ({ lab, own }) => {
    test('gets one Warning Event for each value, on a database of either operator', async () => {
      const start = async () => (await own(new Arena()).start(lab, 'team', TOOLS_PATH)).service;
      await expectInvalidSilences(lab, 'team', start);
    }, 600_000);
  },
  { tools: true },
);
