import { randomUUID } from 'node:crypto';
import type { Config } from '../../shared/config/schema.ts';
import type { Incident } from '../../shared/contracts/incident.ts';
import { messageOf } from '../../shared/text/plain.ts';
import { timestamp } from '../../shared/text/time.ts';
import { loadReceivers } from '../host/receivers.ts';
import { check, type Check } from './check.ts';

function sample(): Incident {
  return {
    id: `test-${randomUUID().slice(0, 8)}`,
    database: { operator: 'cnpg', namespace: 'pgwhy-test', name: 'sample', uid: 'sample' },
    revision: 1,
    startedAt: timestamp(Date.now()),
    health: 'Blocked',
    finding: {
      cause: 'QuotaExceeded',
      severity: 'info',
      object: { kind: 'Cluster', name: 'sample' },
      summary: 'This is a test from pgwhy doctor. No database is in trouble.',
      evidence: [],
      fix: [],
    },
  };
}

export async function checkReceivers(config: Config, site: string, sendTest: boolean): Promise<Check[]> {
  const receivers = await loadReceivers(config, true);
  if (receivers.size === 0)
    return [
      { name: 'Receivers', status: 'warning', detail: 'none is configured, so nobody hears of incidents' },
    ];
  return Promise.all(
    [...receivers].map(([name, receiver]) =>
      check(
        `Receiver ${name}`,
        async () => {
          await receiver.check();
          const detail = (await receiver.probe?.()) ?? 'its address is set, and only --send-test can try it';
          if (!sendTest) return detail;
          const incident = sample();
          await receiver.open({ site, incident, marker: incident.id });
          return 'it took a test message';
        },
        // A site's role may not read the secrets that only the notify function needs.
        (error) =>
          !sendTest && /cannot read secret .*not authorized/.test(messageOf(error)) ? 'warning' : 'failed',
      ),
    ),
  );
}
