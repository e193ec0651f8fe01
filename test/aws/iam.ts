// moto enforces no IAM, so each request is put to a policy simulator with the synthesized policies.
import { runSimulation } from '@cloud-copilot/iam-simulate';
import { ACCOUNT, REGION } from './synth.ts';

const arn = (service, rest) => `arn:aws:${service}:${REGION}:${ACCOUNT}:${rest}`;

/** What IAM would be asked about a request, as `[resource, context]` pairs. */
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
    case 'secretsmanager':
      return [[arn(service, `secret:${input.SecretId}-AbC123`), {}]];
    case 'eks':
      return [[arn(service, `cluster/${input.name}`), {}]];
    default:
      throw new Error(`the IAM check does not know the service ${service}`);
  }
}

export function authorizer(resources) {
  const answers = new Map();
  async function simulate(role, action, resource, contextVariables) {
    const identityPolicies = resources('IAM::Policy')
      .filter(({ props }) => props.Roles.includes(role))
      .map(({ id, props }) => ({ name: id, policy: props.PolicyDocument }));
    const request = {
      principal: `arn:aws:iam::${ACCOUNT}:role/${role}`,
      action,
      resource: { resource, accountId: ACCOUNT },
      contextVariables,
    };
    const response = await runSimulation(
      { request, identityPolicies, serviceControlPolicies: [], resourceControlPolicies: [] },
      {},
    );
    if (response.resultType === 'error') throw new Error(JSON.stringify(response.errors));
    return response.overallResult === 'Allowed';
  }

  return async (role, service, operation, input) => {
    for (const question of questionsFor(service, input)) {
      const key = JSON.stringify([role, service, operation, question]);
      if (!answers.has(key)) answers.set(key, simulate(role, `${service}:${operation}`, ...question));
      if (!(await answers.get(key))) return false;
    }
    return true;
  };
}
