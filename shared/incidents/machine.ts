// The incident state machine. It is pure, and only an observation moves it: a timer alone opens and closes nothing.
import {
  isFailing,
  type Cause,
  type DatabaseRef,
  type Diagnosis,
  type Finding,
} from '../contracts/diagnosis.ts';
import { stableId } from '../contracts/events.ts';
import type { Ending, Incident, IncidentState, Removal } from '../contracts/incident.ts';
import { withoutUsage } from '../snapshot/conditions.ts';
import { instant } from '../text/time.ts';

export interface IncidentSettings {
  settle: number;
  resolveAfter: number;
}

export interface Observed {
  site: string;
  database: DatabaseRef;
  diagnosis: Diagnosis;
  /** Some of the database's objects could not be read. */
  partial: boolean;
  at: string;
  /** Since when the forwarder has seen it so. */
  steadySince?: string;
}

export interface Step {
  state: IncidentState;
  news?: { type: 'incident.opened' | 'incident.changed' | 'incident.closed'; incident: Incident };
}

export function openIncident({ incident }: IncidentState): Incident | undefined {
  return incident?.ending ? undefined : incident;
}

/** The incidents, with no clock running. */
export function remembered({ incident, previous }: IncidentState): IncidentState {
  return { incident, previous };
}

function earliest(known: string | undefined, { steadySince, at }: Observed): string {
  const seen = steadySince ?? at;
  return known && instant(known) < instant(seen) ? known : seen;
}

export function advance(state: IncidentState, observed: Observed, settings: IncidentSettings): Step {
  const { diagnosis } = observed;
  const [finding] = diagnosis.findings;
  if (finding && isFailing(diagnosis.health)) return whileFailing(state, finding, observed, settings);

  const incident = openIncident(state);
  // Neither clock runs through a spell in which nothing is certain.
  if (!incident || !isClear(observed, incident)) return { state: remembered(state) };
  const clearSince = earliest(state.clearSince, observed);
  if (instant(observed.at) - instant(clearSince) < settings.resolveAfter)
    return { state: { ...state, clearSince } };
  return close(state, incident, {
    as: diagnosis.health === 'Paused' ? 'paused' : 'recovered',
    at: clearSince,
    summary: diagnosis.summary,
  });
}

/** The database is gone or out of sight, which is not the same as mended. */
export function abandon(state: IncidentState, as: Removal, at: string): Step {
  const incident = openIncident(state);
  if (!incident) return { state: remembered(state) };
  const summary = `${incident.database?.name ?? 'It'} ${as === 'deleted' ? 'was deleted' : 'is no longer watched'}.`;
  return close(state, incident, { as, at, summary });
}

function whileFailing(
  state: IncidentState,
  finding: Finding,
  observed: Observed,
  { settle }: IncidentSettings,
): Step {
  const { site, database, diagnosis, at } = observed;
  const { health } = diagnosis;
  const current = openIncident(state);
  if (current) {
    const isSame =
      withoutUsage(current.finding.summary) === withoutUsage(finding.summary) &&
      current.finding.cause === finding.cause &&
      current.health === health;
    if (isSame) return { state: remembered(state) };
    const incident = { ...current, health, finding, revision: current.revision + 1 };
    return { state: { ...remembered(state), incident }, news: { type: 'incident.changed', incident } };
  }

  const failingSince = earliest(state.failingSince, observed);
  if (instant(at) - instant(failingSince) < settle) return { state: { ...remembered(state), failingSince } };
  const id = stableId(site, database.uid, failingSince, state.incident?.id ?? '');
  const incident = { id, database, revision: 1, startedAt: failingSince, health, finding };
  return { state: { incident, previous: state.incident }, news: { type: 'incident.opened', incident } };
}

/** These are over once the pod that they held up has a node. Any other cause may return until the database is whole. */
const OBSTACLES: Cause[] = [
  'QuotaExceeded',
  'AdmissionDenied',
  'MissingReference',
  'Unschedulable',
  'PVCProvisioningFailed',
];

/** A database that is merely in a fresh grace period, say after someone deleted its pod, is not mended. */
function isClear({ diagnosis, partial }: Observed, incident: Incident): boolean {
  const { health, pending } = diagnosis;
  if (health === 'Healthy' || health === 'Paused') return true;
  return (
    health === 'Progressing' && !partial && pending.length === 0 && OBSTACLES.includes(incident.finding.cause)
  );
}

export function close({ previous }: IncidentState, open: Incident, ending: Ending): Step {
  const incident = { ...open, ending, revision: open.revision + 1 };
  return { state: { incident, previous }, news: { type: 'incident.closed', incident } };
}
