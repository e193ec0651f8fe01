// From a stored state and a message to the next state. Each returns undefined for a message that came too late.
import { changesAnything, planConditions, withoutUsage } from '../../shared/core/model/conditions.ts';
import type { DatabaseRef, Diagnosis } from '../../shared/core/model/diagnosis.ts';
import {
  createEvent,
  isAfter,
  stableId,
  type BusEvent,
  type Detail,
  type EventOf,
  type EventType,
  type Order,
} from '../../shared/core/model/events.ts';
import type { Removal } from '../../shared/core/model/incident.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { diagnose, type DiagnosisResult, type DiagnosisSettings } from '../../shared/core/diagnose.ts';
import { lastKnownIn } from '../../shared/core/diagnosis/last-known.ts';
import {
  abandon,
  advance,
  annotate,
  openIncident,
  type IncidentSettings,
} from '../../shared/core/incidents/machine.ts';
import { tagsOf } from '../../shared/core/incidents/tags.ts';
import { concernsRemediation } from '../../shared/core/rebuild/consent.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { clip } from '../../shared/core/text/plain.ts';
import { instant } from '../../shared/core/text/time.ts';
import { onCallAfterRemoval, withOnCall } from './on-call.ts';
import { faultySilences } from './tags.ts';

export interface Settings extends DiagnosisSettings {
  incidents: IncidentSettings;
}

interface Origin {
  site: string;
  order: Order;
}

function eventMaker({ site, order }: Origin, uid: string, time: string) {
  return <Type extends EventType>(type: Type, detail: Detail<Type>): BusEvent =>
    createEvent(type, { site, time, id: stableId(site, uid, order.epoch, order.sequence, type) }, detail);
}

export function afterSnapshot(
  state: DatabaseState | undefined,
  message: Origin & { snapshot: Snapshot; result?: DiagnosisResult },
  settings: Settings,
): DatabaseState | undefined {
  const { site, order, snapshot } = message;
  if (state && !isAfter(order, state.order)) return undefined;
  const { observedAt, resource, unread } = snapshot;
  const database = refOf(snapshot);
  const event = eventMaker(message, database.uid, observedAt);

  const earlier = lastKnownIn(state?.diagnosis, instant(state?.observedAt));
  const { diagnosis, lastKnown, suggestsRebuild } =
    (earlier.length === 0 ? message.result : undefined) ?? diagnose(snapshot, settings, earlier);
  const { health, summary, findings, conditions } = diagnosis;
  const partial = Boolean(unread.pods ?? unread.jobs ?? unread.claims);
  const step = advance(
    state?.incidents ?? {},
    { site, database, diagnosis, partial, at: observedAt, steadySince: snapshot.witnessed.steadySince },
    settings.incidents,
  );
  const id = stableId(site, database.uid, order.epoch, order.sequence);
  const {
    state: incidents,
    news,
    onCall,
    records,
  } = withOnCall(step, state, { site, id, snapshot }, settings.incidents);
  const cause = health === 'Unknown' ? state?.cause : findings[0]?.cause;
  const generation = resource.metadata.generation ?? undefined;

  const outbox = [...(state?.outbox ?? [])];
  if (gistOf(diagnosis) !== gistOf(state?.diagnosis)) {
    const incidentId = (news?.incident ?? openIncident(incidents))?.id;
    outbox.push(
      event('diagnosis.changed', {
        database,
        incidentId,
        health,
        summary,
        cause,
        previousCause: state?.cause,
      }),
    );
  } else if (changesAnything(planConditions(resource.status.conditions ?? [], conditions, generation))) {
    outbox.push(event('conditions.outdated', { database }));
  }
  if (news) outbox.push(event(news.type, { incident: news.incident }));
  outbox.push(...records);
  if (concernsRemediation(snapshot, suggestsRebuild, settings.remediation))
    outbox.push(event('rebuild.due', { database }));

  const tags = tagsOf(snapshot, state?.tags);
  if (JSON.stringify(tags) !== JSON.stringify(state?.tags)) {
    const incident = openIncident(incidents);
    if (incident && !news) outbox.push(event('incident.ongoing', { incident }));
    outbox.push(...faultySilences(site, database, tags, state?.tags));
  }
  return {
    database,
    order,
    observedAt,
    generation,
    diagnosis: { ...diagnosis, lastKnown: lastKnown() },
    cause,
    incidents,
    tags,
    onCall,
    outbox,
  };
}

const MAX_NOTE = 700;

export function afterNote(
  state: DatabaseState | undefined,
  site: string,
  { noteId, text, time }: EventOf<'incident.noted'>['detail'],
  settings: Settings,
): DatabaseState | undefined {
  if (!state) return undefined;
  const note = { id: stableId(noteId), time, text: clip(text, MAX_NOTE) };
  const { state: incidents, news } = annotate(state.incidents, note, settings.incidents);
  if (!news) return undefined;
  const { type, incident } = news;
  const event = createEvent(type, { site, time, id: stableId(incident.id, note.id) }, { incident });
  return { ...state, incidents, outbox: [...state.outbox, event] };
}

function gistOf(diagnosis: Diagnosis | undefined): string {
  return JSON.stringify([
    diagnosis?.health,
    withoutUsage(diagnosis?.summary ?? ''),
    diagnosis?.findings.map(({ cause }) => cause),
  ]);
}

export function afterRemoval(
  state: DatabaseState | undefined,
  message: Origin & { time: string; database: DatabaseRef; as: Removal; withdraw: boolean },
  settings: Settings,
): DatabaseState | undefined {
  const { order, time, database, as } = message;
  if (state && !isAfter(order, state.order)) return undefined;
  const event = eventMaker(message, database.uid, time);
  const { state: incidents, news } = abandon(state?.incidents ?? {}, as, time);

  const outbox = [...(state?.outbox ?? [])];
  if (state && !state.removed) {
    const reason = as === 'deleted' ? 'The database was deleted.' : 'The database is no longer watched.';
    outbox.push(
      event('action.recorded', {
        database,
        actor: 'classify',
        action: 'database.removed',
        outcome: 'done',
        reason,
      }),
    );
  }
  const { onCall, records = [] } = state ? onCallAfterRemoval(state, message, settings.incidents) : {};
  outbox.push(...records);
  if (message.withdraw) outbox.push(event('conditions.outdated', { database }));
  if (news) outbox.push(event(news.type, { incident: news.incident }));
  return {
    database,
    order,
    observedAt: time,
    incidents,
    tags: state?.tags,
    onCall,
    removed: as,
    outbox,
  };
}

/** A database that the inventory lacks was deleted only if the inventory covers its namespace. */
export function removalBy(
  {
    namespaces,
    uids,
    from,
    before,
  }: { namespaces: string[]; uids: Set<string>; from?: string; before?: string },
  database: DatabaseRef,
): Removal | undefined {
  const { uid } = database;
  if (uids.has(uid) || (from !== undefined && uid < from) || (before !== undefined && uid >= before))
    return undefined;
  return namespaces.length === 0 || namespaces.includes(database.namespace) ? 'deleted' : 'unwatched';
}
