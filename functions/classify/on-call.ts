// Applies what people have asked for: the annotations in a snapshot, and clicks in Slack.
import { requestsIn, type Requests } from '../../shared/core/incidents/annotations.ts';
import {
  recoveryConfirmedAt,
  type IncidentSettings,
  type Step,
} from '../../shared/core/incidents/machine.ts';
import {
  acknowledge,
  announced,
  beginSilence,
  canAcknowledge,
  endSilence,
  expireSilence,
  incidentAfter,
  noted,
  progressOf,
  recorded,
  recordEvents,
  stateAfter,
  type Origin,
  type Progress,
} from '../../shared/core/incidents/on-call.ts';
import type { Action } from '../../shared/core/model/audit.ts';
import { createEvent, stableId, type BusEvent, type EventOf } from '../../shared/core/model/events.ts';
import type { Acknowledgement, Incident, Removal } from '../../shared/core/model/incident.ts';
import type { AckRequest, OnCallState } from '../../shared/core/model/on-call.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import type { DatabaseState } from '../../shared/core/model/state.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { instant, isTime, SECOND, timestamp } from '../../shared/core/text/time.ts';

/** A command and a forwarder each know the API server's time to a second. */
const CLOCK_TOLERANCE = 2 * SECOND;
const CLICKS_KEPT = 20;

/** While it flaps, receivers see one unbroken incident. */
function firstSeenAt({ relapses, flapping, relapsedAt, openedAt, startedAt }: Incident): string {
  return relapses && !flapping ? (relapsedAt ?? openedAt) : startedAt;
}

function having(progress: Progress, seen: OnCallState['seen']): Progress {
  return { ...progress, onCall: { ...progress.onCall, seen: { ...progress.onCall.seen, ...seen } } };
}

/** Between the relapses of a flapping incident too, since that is what its receivers show. */
function isOpen(incident: Incident | undefined, time: string, settings: IncidentSettings): boolean {
  return (
    incident !== undefined && (!incident.ending || recoveryConfirmedAt(incident, settings) > instant(time))
  );
}

/** An annotation stays on its object, so it counts only for an incident that had begun when it was written. */
function applyAck(
  given: Progress,
  origin: Origin,
  { at, by }: AckRequest,
  settings: IncidentSettings,
): Progress {
  if (at === given.onCall.seen?.ack) return given;
  const progress = having(given, { ack: at });
  const { incident } = progress;
  const isAfter = (time: string | undefined): boolean => instant(at) + CLOCK_TOLERANCE >= instant(time);
  const skipped = (why: string): Progress =>
    recorded(progress, origin, { action: 'ack.begin', outcome: 'skipped', reason: `by ${by}: ${why}` });
  if (!incident || !isOpen(incident, origin.time, settings) || !isAfter(firstSeenAt(incident)))
    return skipped(`no incident was open at ${at} that still is`);
  if (!canAcknowledge(incident)) return skipped('it is acknowledged already');
  return acknowledge(progress, origin, {
    by,
    at,
    ...(!isAfter(incident.worsenedAt) && { isOutdated: true }),
  });
}

function applySilence(given: Progress, origin: Origin, requests: Requests, wasKnown: boolean): Progress {
  const { silenceUntil: until, silence: request } = requests;
  let progress = given;
  if (request && !request.until && request.at !== given.onCall.seen?.unsilence)
    progress = endSilence(having(progress, { unsilence: request.at }), origin, `was lifted by ${request.by}`);

  // Whoever edits the time by hand is not the one who wrote the rest.
  const { at, by, reason, endsOnRecovery } = (until && request?.until === until ? request : undefined) ?? {};
  const version = until && stableId(until, at ?? '');
  if (version === progress.onCall.seen?.silence) return progress;
  progress = having(progress, { silence: version });
  if (!until || !isTime(until) || instant(until) <= instant(origin.time))
    return progress.onCall.isFromSlack
      ? progress
      : endSilence(progress, origin, 'has ended, since its annotation was removed or changed');
  const silence = { until, by, reason, endsOnRecovery };
  return wasKnown
    ? { ...progress, onCall: { ...progress.onCall, silence } }
    : beginSilence(progress, origin, silence);
}

function endOf({ by }: Acknowledgement): Pick<Action, 'action' | 'outcome' | 'reason'> {
  return {
    action: 'ack.end',
    outcome: 'done',
    reason: `The acknowledgement by ${by} has ended with the incident.`,
  };
}

/** For an incident that ends without a step of its own. Recording it twice makes one record. */
function ackEnded(site: string, { id, database, acknowledgement }: Incident, time: string): BusEvent[] {
  if (!acknowledgement) return [];
  const head = { site, time, id: stableId(id, acknowledgement.at, 'ack.end') };
  return [
    createEvent('action.recorded', head, {
      database,
      incidentId: id,
      actor: 'classify',
      ...endOf(acknowledgement),
    }),
  ];
}

/** A database that is only no longer watched keeps its silence, in case it comes back. */
export function onCallAfterRemoval(
  state: DatabaseState,
  { site, time, as }: { site: string; time: string; as: Removal },
  settings: IncidentSettings,
): { onCall: OnCallState | undefined; records: BusEvent[] } {
  const { incidents, database, observedAt } = state;
  const { incident } = incidents;
  const ended = incident && isOpen(incident, observedAt, settings) ? ackEnded(site, incident, time) : [];
  if (as !== 'deleted' || !state.onCall?.silence) return { onCall: state.onCall, records: ended };
  const origin = { id: stableId(database.uid, as), time, actor: 'classify' };
  const current = expireSilence(progressOf(state), database.uid, instant(time));
  const progress = endSilence(current, origin, 'has ended, since the database was deleted');
  return { onCall: progress.onCall, records: [...ended, ...recordEvents(site, state, progress)] };
}

/** Adds to the state machine's step what the snapshot's annotations, a recovery or a relapse mean for those on call. */
export function withOnCall(
  step: Step,
  state: DatabaseState | undefined,
  { site, id, snapshot }: { site: string; id: string; snapshot: Snapshot },
  settings: IncidentSettings,
): Step & { onCall: OnCallState | undefined; records: BusEvent[] } {
  const { state: incidents, news } = step;
  const database = refOf(snapshot);
  const origin = { id, time: snapshot.observedAt, actor: 'classify' };
  let progress = progressOf({ incidents, onCall: state?.onCall });
  progress = expireSilence(
    { ...progress, isLive: isOpen(progress.incident, origin.time, settings) || Boolean(news) },
    database.uid,
    instant(origin.time),
  );

  const before = state?.incidents.incident;
  if (before?.acknowledgement && before.id === news?.incident.id && !news.incident.acknowledgement) {
    const text = `The acknowledgement by ${before.acknowledgement.by} ended with the recovery, so this needs a new one.`;
    // Unless it flapped, the audit trail heard of that at the recovery.
    progress = (before.flapping ? announced : noted)(progress, origin, 'ack.end', text);
  }
  const { silence } = progress.onCall;
  const hasStoppedFlapping = before?.flapping && !isOpen(before, origin.time, settings);
  if (hasStoppedFlapping && silence?.endsOnRecovery && silence.until === before.silence?.until)
    progress = endSilence(progress, origin, 'has ended with the recovery');
  const requests = requestsIn(snapshot);
  // While an incident is about to open, an acknowledgement waits for it.
  if (requests?.ack && !incidents.failingSince) progress = applyAck(progress, origin, requests.ack, settings);
  // A release that kept no `onCall` has honoured this silence already.
  const wasKnown = !state?.onCall?.seen && state?.tags?.silencedUntil === requests?.silenceUntil;
  if (requests) progress = applySilence(progress, origin, requests, wasKnown);

  if (news?.type === 'incident.closed') {
    const { ending, acknowledgement, flapping } = news.incident;
    if (ending?.as === 'recovered' && !flapping && progress.onCall.silence?.endsOnRecovery)
      progress = endSilence(progress, origin, 'has ended with the recovery');
    if (acknowledgement && !flapping) progress = recorded(progress, origin, endOf(acknowledgement));
  }

  const onCall = Object.keys(progress.onCall).length > 0 ? progress.onCall : undefined;
  const latest = news && news.incident.id === before?.id ? news.incident : before;
  const hasJustStopped =
    latest?.flapping &&
    isOpen(before, state?.observedAt ?? '', settings) &&
    !isOpen(latest, origin.time, settings);
  const ended = hasJustStopped
    ? ackEnded(site, latest, timestamp(recoveryConfirmedAt(latest, settings)))
    : [];
  const rest = { onCall, records: [...ended, ...recordEvents(site, { database }, progress)] };
  const changed = incidentAfter(progress);
  if (!changed || changed === incidents.incident) return { ...step, ...rest };
  const incident = news ? changed : { ...changed, revision: changed.revision + 1 };
  return {
    state: { ...incidents, incident },
    news: { type: news?.type ?? 'incident.ongoing', incident },
    ...rest,
  };
}

type Click = EventOf<'button.clicked'>['detail'];

const ACTIONS = { ack: 'ack.begin', silence: 'silence.begin', unsilence: 'silence.end' };

function applyClick(progress: Progress, { id, time, incidentId, by, request }: Click): Progress {
  const origin = { id, time, actor: 'buttons' };
  const { incident, onCall } = progress;
  const skipped = (why: string, from = progress): Progress =>
    recorded(from, origin, {
      action: ACTIONS[request.action],
      outcome: 'skipped',
      reason: `by ${by}: ${why}`,
    });
  if (incident?.id !== incidentId || !progress.isLive)
    return skipped(`incident ${incidentId} is not open`, { ...progress, isLive: false });
  switch (request.action) {
    case 'ack':
      return canAcknowledge(incident)
        ? acknowledge(progress, origin, { by, at: time })
        : skipped('it is acknowledged already');
    case 'silence': {
      const until = timestamp(instant(time) + request.for);
      return onCall.silence
        ? skipped('it is silenced already')
        : beginSilence(progress, origin, { until, by, endsOnRecovery: true }, true);
    }
    case 'unsilence':
      return onCall.silence
        ? endSilence(progress, origin, `was lifted by ${by}`)
        : skipped('it is not silenced');
  }
}

export function afterClick(
  known: DatabaseState | undefined,
  site: string,
  click: Click,
  settings: IncidentSettings,
): DatabaseState | undefined {
  const { clicks = [] } = known?.onCall ?? {};
  if (!known || clicks.includes(click.id)) return undefined;
  const isLive = isOpen(known.incidents.incident, click.time, settings);
  const current = expireSilence({ ...progressOf(known), isLive }, known.database.uid, instant(click.time));
  const progress = applyClick(current, click);
  const onCall = { ...progress.onCall, clicks: [...clicks, click.id].slice(-CLICKS_KEPT) };
  return stateAfter(known, site, click.time, { ...progress, onCall });
}
