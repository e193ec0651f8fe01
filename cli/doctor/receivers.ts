import { randomUUID } from 'node:crypto';
import { slackApps } from '../../shared/platform/config/modes.ts';
import { resolveSecret } from '../../shared/platform/secrets/resolve.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { ReceiverStatus } from '../../shared/core/model/delivery.ts';
import type { Incident } from '../../shared/core/model/incident.ts';
import { incidentCard, incidentNews } from '../../shared/notify/cards.ts';
import { isStillBroken } from '../../shared/notify/status.ts';
import type { Message, Receiver } from '../../shared/notify/receivers/receiver.ts';
import type { Store } from '../../shared/platform/store/store.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { DAY, timestamp, wholeSeconds } from '../../shared/core/text/time.ts';
import { loadReceivers } from '../../runtime/receivers.ts';
import { check, type Check } from './check.ts';

function sample(): Incident {
  const now = timestamp(Date.now());
  return {
    id: `test-${randomUUID().slice(0, 8)}`,
    database: { operator: 'cnpg', namespace: 'pgwhy-test', name: 'sample', uid: 'sample' },
    revision: 1,
    startedAt: now,
    openedAt: now,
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

/** A test ticket or alert is closed again, which tests closing too and leaves nothing to tidy up. */
async function sendSample(receiver: Receiver, site: string): Promise<string> {
  const messageFor = (incident: Incident, reason: Message['reason'], marker: string): Message => {
    const card = incidentCard(site, incident, []);
    return {
      card,
      reason,
      marker,
      news: incidentNews(card, incident, reason, Date.now()),
      isUrgent: false,
    };
  };
  const incident = sample();
  const handle = await receiver.open(messageFor(incident, 'opened', incident.id));
  if (receiver.kind === 'chat') return 'it took a test message';

  const ending = { as: 'recovered', at: incident.openedAt, summary: 'The test is over.' } as const;
  const end = messageFor({ ...incident, revision: 2, ending }, 'closed', `${incident.id}-closed`);
  await receiver.refresh?.(handle, end.card, () => Promise.resolve());
  await receiver.followUp?.(handle, end);
  return [`it took a test incident and its end`, handle.url ?? [], handle.caveat ?? []].flat().join('; ');
}

/** Reports the failures that the running pgwhy has recorded, which a probe cannot always reproduce. */
function fromStatus(name: string, status: ReceiverStatus | undefined): Check[] {
  const { broken, rejected } = status ?? {};
  const time = (since: number): string => wholeSeconds(timestamp(since));
  if (broken) {
    const isWaiting = isStillBroken(status, Date.now());
    const detail = `refused since ${time(broken.since)}${isWaiting ? '' : ', and not tried lately'}: ${broken.reason}`;
    return [{ name, status: isWaiting ? 'failed' : 'warning', detail }];
  }
  if (!rejected || Date.now() - rejected.since > DAY) return [];
  return [
    {
      name,
      status: 'warning',
      detail: `a message was refused at ${time(rejected.since)}: ${rejected.reason}`,
    },
  ];
}

export async function checkDeliveries(config: Config, store: Store, sites: string[]): Promise<Check[]> {
  const checks: Check[] = [];
  for (const name of (await loadReceivers(config, true)).keys()) {
    for (const site of sites) {
      const title = `Delivery to ${name}${sites.length > 1 ? ` from ${site}` : ''}`;
      checks.push(
        ...(await store.receivers.get(site, name).then(
          (stored) => fromStatus(title, stored?.value),
          (error: unknown): Check[] => [{ name: title, status: 'warning', detail: messageOf(error) }],
        )),
      );
    }
  }
  return checks;
}

export async function checkReceivers(config: Config, site: string, sendTest: boolean): Promise<Check[]> {
  const receivers = await loadReceivers(config, true);
  const checks = [...receivers].map(([name, receiver]) =>
    check(
      `Receiver ${name}`,
      async () => {
        await receiver.check();
        const detail = (await receiver.probe?.()) ?? 'its address is set, and only --send-test can try it';
        return sendTest ? sendSample(receiver, site) : detail;
      },
      (error) => (sendTest ? 'failed' : statusOf(error)),
    ),
  );
  const results = await Promise.all(checks);
  for (const [name, receiver] of receivers)
    if (results.some((each) => each.name === `Receiver ${name}` && each.status === 'ok'))
      results.push(...(await checkChannels(config, name, receiver)));
  return results;
}

/** A site's role may not read the secrets that only the functions need. */
function statusOf(error: unknown): Check['status'] {
  return /cannot read secret .*not authorized/.test(messageOf(error)) ? 'warning' : 'failed';
}

/** One at a time, to keep to Slack's rate limit. */
async function checkChannels(config: Config, name: string, receiver: Receiver): Promise<Check[]> {
  const channels = config.routes
    .filter(({ to }) => to.includes(name))
    .flatMap(({ channel, allowedChannels = [] }) => [channel ?? [], allowedChannels].flat());
  const checks: Check[] = [];
  for (const channel of new Set(channels)) {
    const there = receiver.inChannel?.(channel);
    if (there) checks.push(await check(`Channel ${channel} of ${name}`, () => there.probe?.() ?? ''));
  }
  return checks;
}

export function checkButtons(config: Config, onAws: boolean): Promise<Check[]> {
  const apps = [...slackApps(config, onAws ? 'signingSecret' : 'appToken')];
  const probe = async (reference: string): Promise<string> => {
    const secret = await resolveSecret(reference);
    if (!onAws && !secret.startsWith('xapp-'))
      throw new Error(`${reference} does not hold an app-level token, which begins with xapp-`);
    return `${reference} is set, and only a click can try it`;
  };
  return Promise.all(
    apps.map(([reference, receivers]) =>
      check(`Buttons of ${[...receivers.keys()].join(', ')}`, () => probe(reference), statusOf),
    ),
  );
}
