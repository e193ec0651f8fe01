import { CloudWatchLogsClient, PutLogEventsCommand } from '@aws-sdk/client-cloudwatch-logs';
import { clientSettings } from '../../shared/platform/aws/clients.ts';
import { fromQueue, runtime } from '../../shared/platform/aws/lambda.ts';
import { AUDIT_LOG_STREAM, auditLogGroupName } from '../../shared/platform/aws/names.ts';
import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { coverageKeeper } from './coverage.ts';
import { auditHandler } from './handler.ts';

const { config, store, logger } = runtime();
const logs = new CloudWatchLogsClient(clientSettings());

async function log(record: AuditRecord): Promise<void> {
  // CloudWatch silently drops an entry that is dated too early or late, so the record's own time stays inside it.
  const logEvents = [{ timestamp: Date.now(), message: JSON.stringify(record) }];
  await logs.send(
    new PutLogEventsCommand({
      logGroupName: auditLogGroupName(config.aws.name),
      logStreamName: AUDIT_LOG_STREAM,
      logEvents,
    }),
  );
}

export const handler = fromQueue(
  auditHandler(store.audit, log, coverageKeeper(store, config.heartbeat.interval)),
  { config, logger },
);
