import { launch, ROOT } from '../harness/support/cli.ts';
import { LAB_MISSING } from '../harness/support/e2e.ts';
import { unless } from '../harness/support/skips.ts';

const path = process.env.PGWHY_LAB_PATH;

unless(LAB_MISSING, test)(
  'the demo plays to its end, shows Slack and cleans up',
  async () => {
    const args = [`${ROOT}/node_modules/tsx/dist/cli.mjs`, `${ROOT}/test/harness/demo/demo.ts`];
    const { code, stdout, stderr } = await launch(args, { bin: process.execPath, env: { PATH: path } }).ended;
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(/pgwhy check --live.*planned\/orders {2}1 high.*high QuotaExceeded: .* 6 CPUs/s);
    expect(stdout).toMatch(/Slack │.*QuotaExceeded.*Slack │.*Resolved.*incident\.closed.*Stopped the lab/s);
  },
  300_000,
);
