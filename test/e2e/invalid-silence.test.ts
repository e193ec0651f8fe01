import { Arena } from '../harness/chaos/arena.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { expectInvalidSilences } from '../harness/support/silence-contract.ts';

describeLab('a silence that is not a time, embedded', ({ lab, own }) => {
  test('gets one Warning Event for each value, on a database of either operator', async () => {
    const start = async () => (await own(new Arena()).start(lab, 'team')).service;
    await expectInvalidSilences(lab, 'team', start);
  }, 300_000);
});
