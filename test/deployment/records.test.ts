import { dynamoStore } from '../../shared/platform/aws/dynamo.ts';
import { ADMIN } from '../harness/aws/moto.ts';
import { Stack } from '../harness/aws/stack.ts';
import { describeLab, TOOLS_PATH } from '../harness/support/e2e.ts';
import { recordContract } from '../harness/support/record-contract.ts';

describeLab(
  'the records of conditions, on DynamoDB',
  (suite) => {
    const stack = new Stack();
    const stores = {};
    beforeAll(async () => {
      await stack.create(TOOLS_PATH, suite.lab.dir, {
        sites: { lab: { access: 'eks', clusterName: 'lab' } },
      });
      const { props } = stack.resources('Lambda::Function').find(({ id }) => id.includes('Conditions'));
      for (const [name, role] of Object.entries({ writer: props.Role.split('/').at(-1), owner: ADMIN })) {
        Object.assign(process.env, stack.env(role));
        stores[name] = dynamoStore({ table: 'pgwhy', auditRetention: 86_400_000 });
        // A client reads its credentials at its first call.
        await stores[name].databases.get('lab', 'none');
      }
    }, 240_000);
    afterEach(() => expect(stack.aws.refused.splice(0)).toEqual([]));
    afterAll(() => stack.stop());

    const setUp = recordContract(suite, 'lab', () => stores);

    test('an intent costs one read and two writes', async () => {
      const rig = await setUp();
      stack.aws.calls.length = 0;
      await rig.handle();
      expect(stack.aws.calls.map(({ operation }) => operation).join()).toBe(
        'GetItem,GetItem,PutItem,PutItem',
      );
    });

    test('an agent whose stack is too old to grant it intents still writes and records, and warns', async () => {
      const rig = await setUp();
      const denial = { status: 400, json: { __type: 'AccessDeniedException', message: 'not authorized' } };
      stack.aws.intercept = ({ input }) => (JSON.stringify(input).includes('#leases') ? denial : undefined);
      await rig.handle().finally(() => (stack.aws.intercept = () => undefined));
      expect(await rig.trail()).toEqual(['True/PrimaryReady', 'False/CrashLoop']);
      expect(rig.warnings).toEqual([expect.stringContaining('deploy the stack again')]);
    });
  },
  { tools: true, controllers: false },
);
