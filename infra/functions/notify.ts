import type { Construct } from 'constructs';
import { UserError } from '../../shared/contracts/errors.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, publish, readSecrets, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

/** What is left of a queue's 80 characters. */
const LONGEST_NAME = 47;

/** Each receiver has a queue and a function of its own, so that one that hangs delays no other. */
export function notify(scope: Construct, deployment: Deployment): Worker[] {
  return Object.entries(deployment.config.receivers).map(([receiver, { token, webhookUrl }]) => {
    const secret = token ?? webhookUrl ?? '';
    if (!secret.startsWith('aws-secret:'))
      throw new UserError(`receiver ${receiver}: a Lambda cannot read ${secret}; use aws-secret:NAME`);
    if (receiver.length > LONGEST_NAME)
      throw new UserError(`receiver ${receiver}: on AWS, a name has at most ${LONGEST_NAME} characters`);
    return new Worker(scope, `Notify-${receiver}`, {
      deployment,
      name: 'notify',
      receiver,
      maxConcurrency: 2,
      environment: { RECEIVER: receiver },
      permissions: [
        useTable(deployment, ANY_SITE, ['databases', 'sites'], ['GetItem']),
        useTable(deployment, ANY_SITE, ['deliveries', 'leases'], ['GetItem', 'PutItem']),
        publish(deployment, ANY_SITE, ['action.recorded']),
        ...readSecrets(scope, [secret]),
      ],
    });
  });
}
