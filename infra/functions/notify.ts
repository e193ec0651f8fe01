import type { Construct } from 'constructs';
import { UserError } from '../../shared/contracts/errors.ts';
import type { Deployment } from '../deployment.ts';
import { ANY_SITE, publish, readSecrets, useTable } from '../grants.ts';
import { Worker } from '../worker.ts';

export function notify(scope: Construct, deployment: Deployment): Worker {
  const secrets = Object.entries(deployment.config.receivers).flatMap(([name, { token, webhookUrl }]) => {
    const reference = token ?? webhookUrl ?? '';
    if (!reference.startsWith('aws-secret:'))
      throw new UserError(`receiver ${name}: a Lambda cannot read ${reference}; use aws-secret:NAME`);
    return [reference];
  });
  return new Worker(scope, 'Notify', {
    deployment,
    name: 'notify',
    maxConcurrency: 2,
    permissions: [
      useTable(deployment, ANY_SITE, ['databases', 'sites'], ['GetItem']),
      useTable(deployment, ANY_SITE, ['deliveries', 'leases'], ['GetItem', 'PutItem']),
      publish(deployment, ANY_SITE, ['action.recorded']),
      ...readSecrets(scope, secrets),
    ],
  });
}
