// Names that the CDK app gives to resources, and by which the commands find them.
import type { Store } from '../store/store.ts';

export function busName(deployment: string): string {
  return deployment;
}

export function tableName(deployment: string): string {
  return deployment;
}

export function siteRoleName(deployment: string, site: string): string {
  return `${deployment}-site-${site}`;
}

/** `consumer` is a function's name, and then its site or receiver if it has one. */
export function queueName(deployment: string, consumer: string): string {
  return `${deployment}-${consumer}`;
}

export function deadLetterQueueName(deployment: string, consumer: string): string {
  return `${deployment}-dead-${consumer}`;
}

export function auditLogGroupName(deployment: string): string {
  return `/pgwhy/${deployment}/audit`;
}

export const AUDIT_LOG_STREAM = 'records';

export type Partition = keyof Store;

/** Keys begin with the site, which is what IAM can restrict. */
export function partitionKey(site: string, partition: Partition): string {
  return `${site}#${partition}`;
}

/** A sparse index of what needs attention, and of audit records by time. */
export const LISTING_INDEX = 'listing';

/** The Kubernetes group of a site's conditions or remediate function. The Helm chart gives it its rights. */
export function writerGroup(deployment: string, writer: string, site: string): string {
  return `${deployment}-${writer}-${site}`;
}

export const METRIC_NAMESPACE = 'pgwhy';

/** The concurrency of each receiver's function. Lambda's minimum is 2, so each instance uses half of the service's rate. */
export const RECEIVER_CONCURRENCY = 2;
