// One incident for a site that pgwhy cannot observe. Its databases' incidents stay as they are until snapshots resume.
import type { Finding } from '../model/diagnosis.ts';
import { stableId } from '../model/events.ts';
import type { IncidentState } from '../model/incident.ts';
import type { SiteState } from '../model/state.ts';
import { instant } from '../text/time.ts';
import { close, openIncident, remembered, type Step } from './machine.ts';

export interface SiteTiming {
  silentAfter: number;
  /** A further wait before opening: after a stall on the AWS side, the heartbeats may only be queued. */
  confirmAfter: number;
}

export function advanceSite(
  site: string,
  state: SiteState,
  now: string,
  { silentAfter, confirmAfter }: SiteTiming,
): Step {
  const { incidents, heardAt, syncedAt, retired } = state;
  const current = openIncident(incidents);
  const unchanged: Step = { state: incidents.failingSince ? remembered(incidents) : incidents };
  if (retired)
    return current
      ? close(incidents, current, { as: 'unwatched', at: now, summary: `${site} is no longer watched.` })
      : unchanged;

  const hasLasted = (since: string): boolean => instant(now) - instant(since) >= silentAfter;
  const finding = hasLasted(heardAt)
    ? silent(site, heardAt)
    : hasLasted(syncedAt)
      ? apiUnreachable(site, state.problem)
      : undefined;
  if (!finding)
    return current
      ? close(incidents, current, {
          as: 'recovered',
          at: syncedAt,
          summary: `${site} is being watched again.`,
        })
      : unchanged;
  if (current?.finding.cause === finding.cause) return unchanged;
  if (!current) {
    if (!incidents.failingSince) return { state: { ...incidents, failingSince: now } };
    if (instant(now) - instant(incidents.failingSince) < confirmAfter) return { state: incidents };
  }

  const incident = current
    ? { ...current, finding, revision: current.revision + 1 }
    : {
        id: stableId(site, syncedAt),
        revision: 1,
        startedAt: syncedAt,
        openedAt: now,
        health: 'Unknown' as const,
        finding,
      };
  const next: IncidentState = current
    ? { ...remembered(incidents), incident }
    : { incident, previous: incidents.incident };
  return { state: next, news: { type: current ? 'incident.changed' : 'incident.opened', incident } };
}

const CONSEQUENCE =
  'Its databases are not being watched, and their conditions and incidents stand as they were.';

function silent(site: string, heardAt: string): Finding {
  return {
    cause: 'SiteSilent',
    severity: 'critical',
    object: { kind: 'Site', name: site },
    summary: `The forwarder of ${site} has gone silent. ${CONSEQUENCE}`,
    evidence: [{ source: 'Last heartbeat', text: heardAt }],
    fix: [
      {
        risk: 'read',
        text: 'Check that the forwarder runs and can reach AWS.',
        command: 'kubectl get pods -A -l app.kubernetes.io/name=pgwhy',
      },
    ],
  };
}

function apiUnreachable(site: string, problem = 'the watches are not synced'): Finding {
  return {
    cause: 'APIServerUnreachable',
    severity: 'critical',
    object: { kind: 'Site', name: site },
    summary: `The forwarder of ${site} cannot read its API server. ${CONSEQUENCE}`,
    evidence: [{ source: 'Last heartbeat', text: problem }],
    fix: [
      {
        risk: 'read',
        text: "Check the API server, and the forwarder's RBAC.",
        command: "kubectl get --raw '/readyz?verbose'",
      },
    ],
  };
}
