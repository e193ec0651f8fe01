// Alertmanager keeps nothing over a restart and lets an alert lapse, so the present state is sent again and again.
import type { Settings } from '../config/receivers.ts';
import { HOUR, instant, timestamp } from '../text/time.ts';
import { accepted, authorization, joinUrl, request, tokenFrom, urlFrom, type Answer } from './http.ts';
import { incidentOf, type Card, type Receiver } from './receiver.ts';

export function alertmanager(config: Settings<'alertmanager'>): Receiver {
  const { url: replicas, user, token: reference, resendEvery } = config;

  async function call(replica: string, path: string, body?: unknown): Promise<Answer> {
    const token = reference && (await tokenFrom(reference));
    const answer = await request({
      service: 'Alertmanager',
      url: joinUrl(await urlFrom(replica), path),
      method: body ? 'POST' : 'GET',
      headers: token ? { authorization: authorization(token, user) } : {},
      body,
      secrets: [token ?? ''],
      explain: (text) => (typeof text === 'string' && !/[</]/.test(text) ? text : undefined),
    });
    return accepted(answer);
  }

  /** Replicas do not pass alerts on. One is enough to notify, and the others get the next repeat. */
  async function send(card: Card, severities: string[]): Promise<void> {
    const alerts = severities.map((severity) => alert(card, severity, config));
    const results = await Promise.allSettled(
      replicas.map((replica) => call(replica, '/api/v2/alerts', alerts)),
    );
    const failures = results.filter((result) => result.status === 'rejected');
    if (failures.length === results.length) throw failures[0]?.reason;
  }

  return {
    kind: 'pager',
    refreshEvery: resendEvery,
    async check() {
      await Promise.all([...replicas.map(urlFrom), ...(reference ? [tokenFrom(reference)] : [])]);
    },
    async probe() {
      await Promise.all(replicas.map((replica) => call(replica, '/api/v2/status')));
      return replicas.length > 1 ? `all ${replicas.length} replicas answer` : 'it answers';
    },
    async open({ card }) {
      await send(card, [card.severity]);
      return { severities: card.severity };
    },
    // Severity is a label, since people route by it. So another severity is another alert, and the old one must end.
    async refresh(handle, card, remember) {
      const all = [
        ...new Set([...(handle.severities?.split(',') ?? ['warning', 'critical']), card.severity]),
      ];
      const next = { severities: all.join() };
      if (next.severities !== handle.severities) await remember(next);
      // While it flaps, it stays at its worst.
      const isHeldUp = card.incident?.flapping && handle.severities?.includes('critical');
      await send(isHeldUp ? { ...card, severity: 'critical' } : card, all);
      return next;
    },
  };
}

function alert(card: Card, severity: string, { labels, resendEvery }: Settings<'alertmanager'>): object {
  const { site, id, title, summary, evidence, fix, links, ending } = card;
  const { database, health, finding, startedAt } = incidentOf(card);
  const now = Date.now();
  const urlOf = (wanted: string): string | undefined =>
    links.find(({ label }) => label.startsWith(wanted))?.url;
  // Far ahead, or a short outage of pgwhy would look like a recovery.
  const lapsesAt = now + Math.max(HOUR, 4 * resendEvery);
  return {
    labels: {
      alertname: database ? 'PgwhyDatabaseFailing' : 'PgwhySiteUnwatched',
      ...labels,
      site,
      namespace: database?.namespace,
      database: database?.name,
      incident: id,
      severity,
    },
    annotations: {
      summary: title,
      description: summary,
      health,
      cause: finding.cause,
      evidence: evidence.map(({ source, text }) => `${source}: ${text}`).join('\n'),
      fix: fix.flatMap(({ text, command }) => [text, command ?? []].flat()).join('\n'),
      runbook_url: urlOf('Runbook'),
      ticket_url: urlOf('Ticket'),
    },
    startsAt: timestamp(Math.min(instant(startedAt), now)),
    endsAt: timestamp(ending || severity !== card.severity ? now : lapsesAt),
    generatorURL: urlOf('Audit'),
  };
}
