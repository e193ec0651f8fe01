// moto enforces no IAM, so each request is put to a policy simulator with the synthesized policies.
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { ACCOUNT, REGION } from './synth.ts';

const arn = (service, rest) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${rest}`;

export const KEY = arn('kms', 'key/1234abcd-12ab-34cd-56ef-1234567890ab');
/** KMS's default, which leaves the decision to IAM. */
const KEY_POLICY = {
  Version: '2012-10-17',
  Statement: [
    { Effect: 'Allow', Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` }, Action: 'kms:*', Resource: '*' },
  ],
};

/** The context in which Secrets Manager asks KMS on a caller's behalf. */
export const decryptionOf = (secret) => ({
  'kms:ViaService': `secretsmanager.${secret.split(':')[3]}.amazonaws.com`,
  'kms:EncryptionContext:SecretARN': secret,
});

/** What IAM would be asked about a request, as `[resource, context]` pairs, with the action if it is another. */
function questionsFor(service, input) {
  switch (service) {
    case 'events':
      return (input.Entries ?? [{ EventBusName: input.Name }]).map(({ EventBusName, Source, DetailType }) => [
        arn(service, `event-bus/${EventBusName}`),
        Source ? { 'events:source': [Source], 'events:detail-type': [DetailType] } : {},
      ]);
    case 'dynamodb': {
      const key = (input.Key ?? input.Item)?.pk ?? input.ExpressionAttributeValues?.[':pk'];
      const index = input.IndexName ? `/index/${input.IndexName}` : '';
      return [
        [arn(service, `table/${input.TableName}${index}`), key ? { 'dynamodb:LeadingKeys': [key.S] } : {}],
      ];
    }
    case 'sqs':
      return [[arn(service, input.QueueName ?? input.QueueUrl.split('/').at(-1)), {}]];
    case 'logs':
      return [[arn(service, `log-group:${input.logGroupName}:log-stream:${input.logStreamName}`), {}]];
    case 'secretsmanager': {
      // Every secret is taken to be under a customer's key, which asks the most of a role.
      const secret = arn(service, `secret:${input.SecretId}-AbC123`);
      return [
        [secret, {}],
        [KEY, decryptionOf(secret), 'kms:Decrypt'],
      ];
    }
    case 'eks':
      return [[arn(service, `cluster/${input.name}`), {}]];
    default:
      throw new Error(`the IAM check does not know the service ${service}`);
  }
}

export async function simulate(resources, role, action, resource, contextVariables) {
  const identityPolicies = resources('IAM::Policy')
    .filter(({ props }) => props.Roles.includes(role))
    .map(({ id, props }) => ({ name: id, policy: props.PolicyDocument }));
  const request = {
    principal: `arn:aws:iam::${ACCOUNT}:role/${role}`,
    action,
    resource: { resource, accountId: ACCOUNT },
    contextVariables,
  };
  const simulation = { request, identityPolicies, serviceControlPolicies: [], resourceControlPolicies: [] };
  const resourcePolicy = action.startsWith('kms:') ? KEY_POLICY : undefined;
  // The simulator drops the keys of an encryption context as unknown, so policy and request both get one that it knows.
  const text = JSON.stringify({ ...simulation, resourcePolicy }).replaceAll(
    'kms:EncryptionContext:',
    'aws:PrincipalTag/',
  );
  const response = await runSimulation(JSON.parse(text), {});
  if (response.resultType === 'error') throw new Error(JSON.stringify(response.errors));
  return response.overallResult === 'Allowed';
}

export function authorizer(resources) {
  const answers = new Map();
  return async (role, service, operation, input) => {
    for (const question of questionsFor(service, input)) {
      const key = JSON.stringify([role, service, operation, question]);
      const [resource, context, action = `${service}:${operation}`] = question;
      if (!answers.has(key)) answers.set(key, simulate(resources, role, action, resource, context));
      if (!(await answers.get(key))) return false;
    }
    return true;
  };
}
