// Begins and ends acknowledgements and silences. Each step notes itself for the thread and for the audit trail.
import type { Action } from '../model/audit.ts';
import { createEvent, stableId, type BusEvent } from '../model/events.ts';
import type { Acknowledgement, Incident, Silence } from '../model/incident.ts';
import type { OnCallState } from '../model/on-call.ts';
import type { DatabaseState } from '../model/state.ts';
import { sentence } from '../text/plain.ts';
import { instant, wholeSeconds } from '../text/time.ts';
import { openIncident, withNote } from './machine.ts';

/** A database's state on its way through these steps. */
export interface Progress {
  incident: Incident | undefined;
  /** The incident is open, or has only now closed. An earlier one is history, and stays as it is. */
  isLive: boolean;
  onCall: OnCallState;
  records: (Pick<Action, 'actor' | 'action' | 'outcome' | 'reason'> & { id: string; time: string })[];
}

/** What set a step off. `id` is the same whenever it is tried again. */
export interface Origin {
  id: string;
  time: string;
  actor: string;
}

export function progressOf({
  incidents,
  onCall = {},
}: Pick<DatabaseState, 'incidents' | 'onCall'>): Progress {
  return { incident: incidents.incident, isLive: Boolean(openIncident(incidents)), onCall, records: [] };
}

export function recorded(
  progress: Progress,
  { id, time, actor }: Origin,
  what: Pick<Action, 'action' | 'outcome' | 'reason'>,
): Progress {
  return {
    ...progress,
    records: [...progress.records, { id: stableId(id, what.action), time, actor, ...what }],
  };
}

export function noted(progress: Progress, origin: Origin, action: string, text: string): Progress {
  const { incident, isLive } = progress;
  const note = { id: stableId(origin.id, action), time: origin.time, text, isOnCall: true };
  return incident && isLive ? { ...progress, incident: withNote(incident, note) } : progress;
}

export function announced(progress: Progress, origin: Origin, action: string, text: string): Progress {
  return recorded(noted(progress, origin, action, text), origin, { action, outcome: 'done', reason: text });
}

/** The first acknowledgement stands until there is worse news. */
export function canAcknowledge({ acknowledgement }: Incident): boolean {
  return !acknowledgement || Boolean(acknowledgement.isOutdated);
}

export function acknowledge(progress: Progress, origin: Origin, acknowledgement: Acknowledgement): Progress {
  const incident = progress.incident && { ...progress.incident, acknowledgement };
  const text = `Acknowledged by ${acknowledgement.by}. Reminders stop; worse news and the end are still told.`;
  return announced({ ...progress, incident }, origin, 'ack.begin', text);
}

export function describeSilence({ until, by, reason, endsOnRecovery }: Silence): string {
  const end = `until ${wholeSeconds(until)}${endsOnRecovery ? ' or its recovery' : ''}`;
  return `${by ? `by ${by} ` : ''}${end}${reason ? `: ${reason}` : ''}`;
}

/** A bare `silence-until`, as scripts write it, has no author and causes no message at all. */
function aboutSilence(
  progress: Progress,
  origin: Origin,
  { by }: Silence,
  { action, text }: { action: string; text: string },
): Progress {
  return by
    ? announced(progress, origin, action, text)
    : recorded(progress, origin, { action, outcome: 'done', reason: text });
}

export function beginSilence(
  progress: Progress,
  origin: Origin,
  silence: Silence,
  isFromSlack?: true,
): Progress {
  const onCall = { ...progress.onCall, silence, isFromSlack };
  const text = sentence(`Silenced ${describeSilence(silence)}`);
  return aboutSilence({ ...progress, onCall }, origin, silence, { action: 'silence.begin', text });
}

/** `how` completes "The silence …". */
export function endSilence(progress: Progress, origin: Origin, how: string): Progress {
  const { silence } = progress.onCall;
  if (!silence) return progress;
  const onCall = { ...progress.onCall, silence: undefined, isFromSlack: undefined };
  return aboutSilence({ ...progress, onCall }, origin, silence, {
    action: 'silence.end',
    text: `The silence ${how}.`,
  });
}

export function expireSilence(progress: Progress, uid: string, now: number): Progress {
  const { until } = progress.onCall.silence ?? {};
  if (!until || instant(until) > now) return progress;
  return endSilence(progress, { id: stableId(uid, until), time: until, actor: 'classify' }, 'has run out');
}

/** The incident as it is to be stored, which shows the silence that stands. */
export function incidentAfter({ incident, isLive, onCall: { silence } }: Progress): Incident | undefined {
  const isShown = JSON.stringify(incident?.silence) === JSON.stringify(silence);
  return incident && isLive && !isShown ? { ...incident, silence } : incident;
}

export function recordEvents(
  site: string,
  { database }: Pick<DatabaseState, 'database'>,
  { incident, isLive, records }: Progress,
): BusEvent[] {
  const incidentId = isLive ? incident?.id : undefined;
  return records.map(({ id, time, ...what }) =>
    createEvent('action.recorded', { site, id, time }, { database, incidentId, ...what }),
  );
}

/** The state after steps that no snapshot brought about, with the news of them in its outbox. */
export function stateAfter(
  state: DatabaseState,
  site: string,
  time: string,
  progress: Progress,
): DatabaseState {
  const next = {
    ...state,
    onCall: progress.onCall,
    outbox: [...state.outbox, ...recordEvents(site, state, progress)],
  };
  const changed = incidentAfter(progress);
  if (!changed || changed === state.incidents.incident) return next;
  const incident = { ...changed, revision: changed.revision + 1 };
  const head = { site, time, id: stableId(incident.id, incident.revision) };
  return {
    ...next,
    incidents: { ...state.incidents, incident },
    outbox: [...next.outbox, createEvent('incident.ongoing', head, { incident })],
  };
}

/** Undefined unless the database has a silence that has run out by `time`. */
export function afterExpiry(
  state: DatabaseState | undefined,
  site: string,
  time: string,
): DatabaseState | undefined {
  if (!state) return undefined;
  const progress = expireSilence(progressOf(state), state.database.uid, instant(time));
  return progress.records.length > 0 ? stateAfter(state, site, time, progress) : undefined;
}
