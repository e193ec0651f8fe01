import { aws_iam as iam, aws_logs as logs, RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { AUDIT_LOG_STREAM, auditLogGroupName } from '../../shared/platform/aws/names.ts';
import { DAY } from '../../shared/core/text/time.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, useListing, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

const COLUMNS =
  'fields time, site, database.namespace, database.name, incidentId, actor, action, outcome, reason';

const QUERIES = {
  'what happened to this database': 'database.namespace = "NAMESPACE" and database.name = "NAME"',
  'what did pgwhy change':
    'outcome = "done" and action in ["conditions.write", "event.create", "message.send", "rebuild.annotate", "rebuild.unannotate"]',
  'what failed or was left undone': 'outcome in ["failed", "skipped"]',
};

/** CloudWatch offers only certain periods, so this is the shortest that is long enough. */
function retentionFor(milliseconds: number): logs.RetentionDays {
  const periods = Object.values(logs.RetentionDays).filter((days) => typeof days === 'number');
  return (
    periods.sort((a, b) => a - b).find((days) => days * DAY >= milliseconds) ?? logs.RetentionDays.INFINITE
  );
}

export function audit(scope: Construct, deployment: Deployment): Worker {
  const { aws, audit: settings } = deployment.config;
  const logGroupName = auditLogGroupName(aws.name);
  const logGroup = new logs.LogGroup(scope, 'AuditTrail', {
    logGroupName,
    retention: retentionFor(settings.retention),
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });
  const stream = new logs.LogStream(scope, 'AuditRecords', {
    logGroup,
    logStreamName: AUDIT_LOG_STREAM,
    removalPolicy: RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE,
  });

  for (const [title, filter] of Object.entries(QUERIES)) {
    new logs.CfnQueryDefinition(scope, title, {
      name: `${aws.name}/${title}`,
      logGroupNames: [logGroup.logGroupName],
      // A crash can write a record twice.
      queryString: [COLUMNS, `filter ${filter}`, 'sort time desc', 'dedup id'].join('\n| '),
    });
  }

  const { partition, region, account } = Stack.of(scope);
  const streamArn = `arn:${partition}:logs:${region}:${account}:log-group:${logGroupName}:log-stream:${AUDIT_LOG_STREAM}`;
  const worker = new Worker(scope, 'Audit', {
    deployment,
    name: 'audit',
    permissions: [
      useTable(deployment, ANY_SITE, ['audit'], ['GetItem', 'PutItem']),
      // To summarize, once for each site, the databases that were stored before summaries were.
      useTable(deployment, ANY_SITE, ['databases'], ['Query']),
      useListing(deployment, ANY_SITE, 'audit'),
      new iam.PolicyStatement({ actions: ['logs:PutLogEvents'], resources: [streamArn] }),
    ],
  });
  worker.function.node.addDependency(stream);
  return worker;
}
