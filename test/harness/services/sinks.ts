// Stand-ins for the services that only take messages.
import assert from 'node:assert';
import { Webhook } from 'standardwebhooks';
import { atMost, startFront } from './front.ts';
import { spec, validator } from './specs.ts';

const checkCard = validator(spec('adaptive-cards/adaptive-card-1.4.0.json'));
const checkEvent = validator(spec('cloudevents/cloudevents.json'));

export async function startTeams() {
  const cards = [];
  const front = await startFront(({ body, raw }) => {
    const [{ contentType, content }] = body.attachments;
    assert.deepEqual([body.type, contentType], ['message', 'application/vnd.microsoft.card.adaptive']);
    atMost(28 * 1024, 'the message in UTF-16', Buffer.from(raw, 'utf16le'));
    checkCard(content);
    cards.push(content);
    return { status: 202 };
  });
  return Object.assign(front, {
    receiver: { type: 'teams', webhookUrl: 'env:TEST_TEAMS' },
    env: { TEST_TEAMS: `${front.url}/workflows/1/invoke?sig=s3cr3t` },
    cards,
    titles: () => cards.map(({ body }) => body[0].inlines[0].text),
  });
}

/** `pages` has one entry for each time that someone would be woken. */
export async function startPagerDuty() {
  const key = 's3cr3t'.padEnd(32, '0');
  const [open, pages] = [new Map(), []];
  const front = await startFront(({ path, body, raw }) => {
    const { routing_key: given, dedup_key: id, event_action: action, payload } = body;
    assert.deepEqual([path, given], ['/v2/enqueue', key]);
    assert.match(id, /^.{1,255}$/);
    atMost(512 * 1024, 'the event', raw);
    if (action === 'resolve') open.delete(id);
    else if (action === 'acknowledge') assert(open.has(id), 'no such alert is open');
    else {
      assert(action === 'trigger' && payload.source);
      assert.match(payload.summary, /^.{1,1024}$/);
      assert.match(payload.severity, /^(critical|error|warning|info)$/);
      if (!open.has(id)) pages.push(payload.summary);
      open.set(id, payload);
    }
    return { status: 202 };
  });
  const receiver = { type: 'pagerduty', routingKey: 'env:TEST_PAGERDUTY', apiUrl: front.url };
  return Object.assign(front, { receiver, env: { TEST_PAGERDUTY: key }, open, pages });
}

/** Takes alerts as Alertmanager does, for tests that need no real one. */
export async function startAlertSink() {
  const alerts = new Map();
  const front = await startFront(({ body }) => {
    for (const alert of body) alerts.set(JSON.stringify(alert.labels), alert);
    return {};
  });
  return Object.assign(front, {
    receiver: { type: 'alertmanager', url: front.url },
    firing: () => [...alerts.values()].filter(({ endsAt }) => Date.parse(endsAt) > Date.now()),
  });
}

/** Checks signatures with the reference verifier. */
export async function startHook() {
  const secret = `whsec_${btoa('s3cr3t'.repeat(5))}`;
  const events = [];
  const front = await startFront(({ headers, body, raw }) => {
    new Webhook(secret).verify(raw, headers);
    assert.deepEqual(
      [headers['content-type'], headers['webhook-id']],
      ['application/cloudevents+json', body.id],
    );
    atMost(64 * 1024, 'the event', raw);
    checkEvent(body);
    events.push(body);
    return { status: 204 };
  });
  return Object.assign(front, {
    receiver: { type: 'webhook', url: 'env:TEST_HOOK', secret: 'env:TEST_HOOK_SECRET' },
    env: { TEST_HOOK: `${front.url}/s3cr3t`, TEST_HOOK_SECRET: secret },
    events,
    types: () => events.map(({ type }) => type.split('.').at(-1)).join(' '),
  });
}
