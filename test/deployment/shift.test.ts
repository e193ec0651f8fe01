import { cfnLint } from '../harness/aws/lint.ts';
import { signed } from '../harness/services/clicks.ts';
import { countResources } from '../../infra/capacity.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { describeLab, TOOLS_PATH } from '../harness/support/e2e.ts';
import { playShift } from '../harness/support/shift-contract.ts';
import { eventually } from '../harness/support/wait.ts';

describeLab(
  'an on-call shift, on AWS',
  (context) => {
    test('nothing is lost or said twice, and bad clicks are refused and counted', async () => {
      const { arena, click } = await playShift(context, TOOLS_PATH);
      const { stack } = arena;
      const { buttons } = stack.lambdas;

      for (const [outcome, statusCode, request] of [
        ['forged', 401, signed(click, { secret: 'another' })],
        ['stale', 401, signed(click, { at: Date.now() - 600_000 })],
        ['oversized', 413, signed({ ...click, padding: 'x'.repeat(300_000) })],
      ]) {
        expect(await buttons.invoke(request)).toEqual({ statusCode });
        await eventually(() => expect(buttons.output).toContain(`"outcome":"${outcome}","Clicks":1`), 5000);
      }

      const [url] = stack.resources('Lambda::Url');
      const { props } = stack
        .resources('Lambda::Function')
        .find(({ Arn }) => Arn === url.props.TargetFunctionArn);
      const item = { TableName: 'pgwhy', Key: { pk: { S: 'lab#databases' } } };
      expect(await stack.aws.isAllowed(props.Role.split('/').at(-1), 'dynamodb', 'GetItem', item)).toBe(
        false,
      );
      const resources = Object.keys(stack.template.Resources).length;
      expect(countResources(configSchema.parse(arena.config), false)).toBe(resources);
      expect((await cfnLint(`${stack.out}/pgwhy.template.json`)).stdout).toBe('');
    }, 600_000);
  },
  { tools: true },
);
