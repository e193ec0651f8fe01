// Deploys a synthesized template to moto. Its CloudFormation cannot, so the resources are made through the SDK.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { CloudWatchLogs } from '@aws-sdk/client-cloudwatch-logs';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { EventBridge } from '@aws-sdk/client-eventbridge';
import { SecretsManager } from '@aws-sdk/client-secrets-manager';
import { SQS } from '@aws-sdk/client-sqs';
import { authorizer } from './iam.ts';
import { loadLambda, startLambda } from './lambda.ts';
import { ADMIN, startMoto } from './moto.ts';
import { awsEnv, REGION, resolveResources, synth } from './synth.ts';

export class Stack {
  lambdas = {};

  /** Everything but the functions. */
  async create(path, dir, config?) {
    const started = startMoto(path).then((aws) => (this.aws = aws));
    const [{ out, template }] = await Promise.all([synth(dir, config), started]).finally(() => started);
    Object.assign(
      this,
      { path, out, template, resources: resolveResources(template, this.aws.endpoint, out) },
      this.clients(ADMIN),
    );
    this.aws.isAllowed = authorizer(this.resources);
    const each = async (type, create) => {
      for (const resource of this.resources(type)) await create(resource.props, resource);
    };

    await each('Events::EventBus', ({ Name }) => this.events.createEventBus({ Name }));
    await each('SQS::Queue', ({ QueueName }) => this.sqs.createQueue({ QueueName }));
    await each(
      'SQS::Queue',
      ({ VisibilityTimeout, RedrivePolicy }, { Ref: QueueUrl }) =>
        RedrivePolicy &&
        this.sqs.setQueueAttributes({
          QueueUrl,
          Attributes: {
            VisibilityTimeout: String(VisibilityTimeout),
            RedrivePolicy: JSON.stringify(RedrivePolicy),
          },
        }),
    );
    await each('DynamoDB::Table', (props) => this.dynamo.createTable(props));
    await each('Logs::LogGroup', (_, { Ref: logGroupName }) => this.logs.createLogGroup({ logGroupName }));
    await each('Logs::LogStream', (props) =>
      this.logs.createLogStream({ logGroupName: props.LogGroupName, logStreamName: props.LogStreamName }),
    );
    await each('Events::Rule', async ({ EventBusName, EventPattern, Targets }, { id }) => {
      if (!EventPattern) return;
      const Rule = id.slice(-60);
      await this.events.putRule({ Name: Rule, EventBusName, EventPattern: JSON.stringify(EventPattern) });
      await this.events.putTargets({ Rule, EventBusName, Targets });
    });
    return this;
  }

  clients(role) {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
    const { AWS_SECRET_ACCESS_KEY: secretAccessKey } = this.env(role);
    const settings = {
      endpoint: this.aws.endpoint,
      region: REGION,
      credentials: { accessKeyId: role, secretAccessKey },
    };
    return {
      events: new EventBridge(settings),
      sqs: new SQS(settings),
      dynamo: new DynamoDB(settings),
      logs: new CloudWatchLogs(settings),
      secrets: new SecretsManager(settings),
    };
  }

  env(role) {
    return awsEnv(this.aws.endpoint, role);
  }

  queue(match) {
    return this.resources('SQS::Queue').find(({ Arn, QueueName }) => Arn === match || QueueName === match);
  }

  /** Each runs as its own role, under the name of its queue less the prefix. `only` lists such names. */
  async startFunctions(only?) {
    const starts = this.resources('Lambda::EventSourceMapping').map(async ({ props: mapping }) => {
      const found = this.resources('Lambda::Function').find(({ Ref }) => Ref === mapping.FunctionName);
      const queue = this.queue(mapping.EventSourceArn);
      const name = queue.QueueName.replace(/^pgwhy-/, '');
      if (only && !only.includes(name)) return;
      this.lambdas[name] = await startLambda({
        ...this.#codeOf(found),
        aws: this.aws,
        sqs: this.sqs,
        queueUrl: queue.Ref,
        mapping,
        allowsRecursion: found.props.RecursiveLoop === 'Allow',
      });
    });
    await Promise.all(starts);
    for (const { props } of this.resources('Lambda::Url')) {
      const found = this.resources('Lambda::Function').find(({ Arn }) => Arn === props.TargetFunctionArn);
      this.lambdas.buttons = await loadLambda(this.#codeOf(found));
    }
  }

  #codeOf({ props, Metadata }) {
    return {
      bundle: join(this.out, Metadata['aws:asset:path'], props.Handler.replace('.handler', '.mjs')),
      env: { PATH: this.path, ...this.env(props.Role.split('/').at(-1)), ...props.Environment?.Variables },
    };
  }

  /** Fires every schedule once, with the input that its rule would make. */
  async tick() {
    const fields = { '$.id': randomUUID(), '$.time': new Date().toISOString() };
    for (const { props } of this.resources('Events::Rule').filter((rule) => rule.props.ScheduleExpression)) {
      const [{ Arn, InputTransformer: transformer }] = props.Targets;
      const MessageBody = transformer.InputTemplate.replace(/<([\w-]+)>/g, (_, name) =>
        JSON.stringify(fields[transformer.InputPathsMap[name]]),
      );
      await this.sqs.sendMessage({ QueueUrl: this.queue(Arn).Ref, MessageBody });
    }
  }

  /** How many messages are waiting or in hand. */
  async depth(name) {
    const { Attributes } = await this.sqs.getQueueAttributes({
      QueueUrl: this.queue(name).Ref,
      AttributeNames: ['All'],
    });
    return (
      Number(Attributes.ApproximateNumberOfMessages) +
      Number(Attributes.ApproximateNumberOfMessagesNotVisible)
    );
  }

  async auditLog() {
    const { events } = await this.logs.getLogEvents({
      logGroupName: '/pgwhy/pgwhy/audit',
      logStreamName: 'records',
    });
    return events.map(({ message }) => JSON.parse(message));
  }

  async stop() {
    await Promise.all(Object.values(this.lambdas).map((lambda) => lambda.stop()));
    await this.aws?.stop();
  }
}
