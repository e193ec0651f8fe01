// Alertmanager keeps nothing over a restart and lets an alert lapse, so the present state is sent again and again.
import type { Settings } from '../../platform/config/receivers.ts';
import { causesOf } from '../../core/model/findings.ts';
import { HOUR, instant, MINUTE, timestamp } from '../../core/text/time.ts';
import { detailLines, summaryOfAll } from './causes.ts';
import { accepted, authorization, joinUrl, request, tokenFrom, urlFrom, type Answer } from './http.ts';
import { incidentOf, type Card, type Handle, type Receiver } from './receiver.ts';
import { broadcaster } from './replicas.ts';

const END_REPEATED = 5 * MINUTE;

/** How long an alert stays firing without a resend. If it were short, an outage of pgwhy would look like a recovery. */
const lifetime = (resendEvery: number): number => Math.max(HOUR, 4 * resendEvery);

export function alertmanager(config: Settings<'alertmanager'>): Receiver {
  const { url: replicas, user, token: reference, resendEvery } = config;
  const broadcast = broadcaster(replicas);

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
  async function send(card: Card, severities: string[]): Promise<Handle> {
    const alerts = severities.map((severity) => alert(card, severity, config));
    const hasReachedAll = await broadcast((replica) => call(replica, '/api/v2/alerts', alerts));
    return { severities: severities.join(), ...(!hasReachedAll && { missed: 'true' }) };
  }

  return {
    kind: 'pager',
    refreshEvery: resendEvery,
    // A replica that missed the end would go on firing until the alert lapses.
    repeatEndFor: ({ missed }) => (missed ? lifetime(resendEvery) : END_REPEATED),
    async check() {
      await Promise.all([...replicas.map(urlFrom), ...(reference ? [tokenFrom(reference)] : [])]);
    },
    async probe() {
      await Promise.all(replicas.map((replica) => call(replica, '/api/v2/status')));
      return replicas.length > 1 ? `all ${replicas.length} replicas answer` : 'it answers';
    },
    open: ({ card }) => send(card, [card.severity]),
    // Severity is a label, since people route by it. So another severity is another alert, and the old one must end.
    async refresh(handle, card, remember) {
      const all = [
        ...new Set([...(handle.severities?.split(',') ?? ['warning', 'critical']), card.severity]),
      ];
      const next = { severities: all.join() };
      if (next.severities !== handle.severities) await remember(next);
      // While it flaps, it stays at its worst.
      const isHeldUp = card.incident?.flapping && handle.severities?.includes('critical');
      return send(isHeldUp ? { ...card, severity: 'critical' } : card, all);
    },
  };
}

function alert(card: Card, severity: string, { labels, resendEvery }: Settings<'alertmanager'>): object {
  const { site, id, title, links, ending } = card;
  const { evidence, fix } = detailLines(card);
  const incident = incidentOf(card);
  const { database, health, finding, formerCauses, startedAt } = incident;
  const now = Date.now();
  const urlOf = (wanted: string): string | undefined =>
    links.find(({ label }) => label.startsWith(wanted))?.url;
  const lapsesAt = now + lifetime(resendEvery);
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
      description: summaryOfAll(card),
      health,
      cause: finding.cause,
      causes: causesOf(incident).join(', '),
      former_causes: formerCauses?.join(', '),
      evidence: evidence.join('\n'),
      fix: fix.join('\n'),
      runbook_url: urlOf('Runbook'),
      ticket_url: urlOf('Ticket'),
    },
    startsAt: timestamp(Math.min(instant(startedAt), now)),
    endsAt: timestamp(ending || severity !== card.severity ? now : lapsesAt),
    generatorURL: urlOf('Audit'),
  };
}
