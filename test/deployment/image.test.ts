// The built command on the image's version of Node, which is newer than the oldest that pgwhy runs on.
import { join } from 'node:path';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { expectOneLine, TOOLS_MISSING, TOOLS_PATH } from '../harness/support/e2e.ts';
import { unless } from '../harness/support/skips.ts';

unless(TOOLS_MISSING, describe)('on Node 24', () => {
  const options = { env: { PATH: TOOLS_PATH } };

  test.each(['run', 'diagnose'])('%s prints no warning of Node or V8', async (command) => {
    expectOneLine(await pgwhy([command, '--kubeconfig', '/nonexistent'], options), /cannot read/);
  });

  test('check prints none either', async () => {
    const result = await pgwhy(['check', '-f', join(ROOT, 'examples/check/production.yaml')], options);
    expect([result.code, result.stderr]).toEqual([0, '']);
  });
});
