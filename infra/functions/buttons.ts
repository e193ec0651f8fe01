import {
  aws_cloudwatch as cloudwatch,
  aws_cloudwatch_actions as actions,
  aws_lambda as lambda,
  CfnOutput,
  Duration,
} from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { slackApps } from '../../shared/platform/config/modes.ts';
import { bundledFunction } from '../code.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, grantSecrets, publish } from '../grants.ts';

/** The one function that the internet can reach, if any receiver has buttons. It may read no state. */
export function buttons(parent: Construct, deployment: Deployment): void {
  const { config, alarms } = deployment;
  const secrets = [...slackApps(config, 'signingSecret').keys()];
  if (secrets.length === 0) return;

  const scope = new Construct(parent, 'Buttons');
  const { role, function: created } = bundledFunction(scope, scope, {
    deployment,
    bundle: 'buttons',
    description: 'pgwhy: buttons',
    // CPU comes with memory, and Slack waits 3 s even for a cold start.
    memorySize: 1024,
    timeout: Duration.seconds(10),
    reservedConcurrentExecutions: config.aws.buttonsConcurrency,
    permissions: [publish(deployment, ANY_SITE, ['button.clicked', 'action.recorded'])],
  });
  grantSecrets(role, secrets);
  // Slack cannot sign for IAM. The function checks Slack's own signature.
  const { url } = created.addFunctionUrl({ authType: lambda.FunctionUrlAuthType.NONE });
  new CfnOutput(scope, 'Url', {
    value: url,
    description: "The Request URL for the Slack app's interactivity",
  });

  new cloudwatch.Alarm(scope, 'ErrorsAlarm', {
    alarmName: `${config.aws.name}-buttons-Errors`,
    alarmDescription: "pgwhy's buttons function crashes or times out, so clicks in Slack fail.",
    metric: created.metricErrors({ period: Duration.minutes(5) }),
    threshold: 1,
    evaluationPeriods: 1,
    treatMissingData: cloudwatch.TreatMissingData.NOT_BREACHING,
  }).addAlarmAction(new actions.SnsAction(alarms));
}
