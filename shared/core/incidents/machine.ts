// The incident state machine. It is pure, and only an observation moves it: a timer alone opens and closes nothing.
import { CAUSES, type Cause } from '../model/causes.ts';
import { withoutUsage } from '../model/conditions.ts';
import {
  isFailing,
  type Change,
  type DatabaseRef,
  type Diagnosis,
  type Finding,
} from '../model/diagnosis.ts';
import { stableId } from '../model/events.ts';
import type { Ending, Incident, IncidentState, Note, Removal } from '../model/incident.ts';
import { causesOf, findingsOf } from '../model/findings.ts';
import { instant, SECOND } from '../text/time.ts';

export interface IncidentSettings {
  settle?: number;
  resolveAfter: number;
  reopenWithin: number;
  flapping: { threshold: number; window: number };
}

export interface Observed {
  site: string;
  database: DatabaseRef;
  diagnosis: Diagnosis;
  /** Some of the database's objects could not be read. */
  partial: boolean;
  at: string;
  /** Since when the forwarder has seen this state. */
  steadySince?: string;
}

export interface Step {
  state: IncidentState;
  news?: {
    type: 'incident.opened' | 'incident.changed' | 'incident.closed' | 'incident.ongoing';
    incident: Incident;
  };
}

export const DEFAULT_SETTLE = 10 * SECOND;

/** How long a failure must last before an incident opens. */
export function settleFor({ isConclusive }: Diagnosis, { settle }: IncidentSettings): number {
  return settle ?? (isConclusive ? 0 : DEFAULT_SETTLE);
}

export function openIncident({ incident }: IncidentState): Incident | undefined {
  return incident?.ending ? undefined : incident;
}

/** A flapping incident's recovery is told only once it is too late for a relapse to reopen it. Zero for any other. */
export function recoveryConfirmedAt(
  { ending, flapping }: Incident,
  { reopenWithin, settle = DEFAULT_SETTLE }: IncidentSettings,
): number {
  return ending && flapping ? instant(ending.at) + reopenWithin + settle : 0;
}

/** When the trouble began if a finding told, and otherwise when pgwhy first saw it. */
export function sinceOf({ since, finding, startedAt }: Incident): string {
  return since ?? finding.since ?? startedAt;
}

/** The state without `failingSince` and `clearSince`, which resets both timers. */
export function remembered({ incident, previous, seen, returns }: IncidentState): IncidentState {
  return { incident, previous, seen, returns };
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
  // While the database is neither failing nor clearly recovered, both timers are reset.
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

/** Closes the incident of a deleted or unwatched database, without calling it recovered. */
export function abandon(state: IncidentState, as: Removal, at: string): Step {
  const incident = openIncident(state);
  // Receivers hold back a flapping incident's recovery in case of a relapse. None can come now, so release it.
  if (!incident && state.incident?.flapping)
    return revise(state, 'incident.ongoing', { ...state.incident, flapping: undefined });
  if (!incident) return { state: remembered(state) };
  const summary = `${incident.database?.name ?? 'It'} ${as === 'deleted' ? 'was deleted' : 'is no longer watched'}.`;
  return close(state, incident, { as, at, summary });
}

const MAX_NOTES = 20;
const MAX_CHANGES = 10;

export function withNote(incident: Incident, note: Note): Incident {
  return { ...incident, notes: [...(incident.notes ?? []), note].slice(-MAX_NOTES) };
}

/** An edit that is known stays, with its values: a restarted forwarder knows fewer. */
function withChanges(known: Change[] = [], found: Change[] = []): Change[] | undefined {
  const all = new Map<string, Change>();
  for (const change of [...known, ...found]) {
    const key = JSON.stringify([change.time, change.object, change.field]);
    const { from, to } = all.get(key) ?? {};
    if (from === undefined && (to === undefined || change.from !== undefined)) all.set(key, change);
  }
  const newestFirst = [...all.values()].sort((a, b) => instant(b.time) - instant(a.time));
  return all.size > 0 ? newestFirst.slice(0, MAX_CHANGES) : undefined;
}

/** A rebuild may finish just after its incident closes, so a recently closed incident takes notes too. */
export function annotate(state: IncidentState, note: Note, { reopenWithin }: IncidentSettings): Step {
  const { incident } = state;
  if (!incident || incident.notes?.some(({ id }) => id === note.id)) return { state };
  if (incident.ending && instant(note.time) - instant(incident.ending.at) > reopenWithin) return { state };
  const step = revise(state, 'incident.ongoing', withNote(incident, note));
  return { ...step, state: { ...state, incident: step.state.incident } };
}

function revise(state: IncidentState, type: NonNullable<Step['news']>['type'], changed: Incident): Step {
  const incident = { ...changed, revision: changed.revision + 1 };
  return { state: { ...remembered(state), incident }, news: { type, incident } };
}

/** The root causes after the first, each once, leaving out `info` findings. */
function otherRootCauses({ findings }: Diagnosis): Finding[] | undefined {
  const others = findings
    .filter(({ cause }, index) => findings.findIndex((each) => each.cause === cause) === index)
    .slice(1)
    .filter(({ severity }) => severity !== 'info');
  return others.length > 0 ? others : undefined;
}

type Trouble = Pick<Incident, 'health' | 'finding' | 'otherFindings'>;

function headlinesOf(trouble: Trouble): string[] {
  return causesOf(trouble).map((cause) => `${trouble.health}/${cause}`);
}

/** When the only cause is replaced, that is usually a better diagnosis of the same failure, so it is not listed. */
function formerCauses(last: Incident, now: Trouble): Cause[] | undefined {
  const former = [...(last.formerCauses ?? []), ...(last.otherFindings ? causesOf(last) : [])].filter(
    (cause) => !causesOf(now).includes(cause),
  );
  return former.length > 0 ? former : undefined;
}

function whileFailing(
  state: IncidentState,
  finding: Finding,
  observed: Observed,
  settings: IncidentSettings,
): Step {
  const { site, database, diagnosis, at } = observed;
  const last = state.incident;
  const changes = withChanges(openIncident(state)?.changes, diagnosis.changes);
  const now = { health: diagnosis.health, finding, otherFindings: otherRootCauses(diagnosis), changes };
  const headlines = headlinesOf(now);

  /** Only a return to an earlier state counts as flapping. A series of new causes is someone fixing one after another. */
  function carryOn(isReturn: boolean): { next: IncidentState; flapping?: true } {
    const { threshold, window } = settings.flapping;
    const returns = [...(state.returns ?? []), ...(isReturn ? [at] : [])]
      .filter((time) => instant(at) - instant(time) < window)
      .slice(-threshold);
    const isFlapping = returns.length >= (last?.flapping ? 1 : threshold);
    const seen = [...new Set([...(state.seen ?? []), ...headlines])];
    return { next: { ...remembered(state), seen, returns }, flapping: isFlapping || undefined };
  }

  if (last && !last.ending) {
    const added = headlines.filter((each) => !headlinesOf(last).includes(each));
    const { next, flapping } = carryOn(added.length > 0 && added.every((each) => state.seen?.includes(each)));
    // A pod that someone replaces fails anew, which is not when the trouble began.
    const since = instant(finding.since ?? at) > instant(sinceOf(last)) ? sinceOf(last) : undefined;
    const differs = (textOf: (each: Finding) => string): boolean =>
      withoutUsage(findingsOf(last).map(textOf).join('\n')) !==
      withoutUsage(findingsOf(now).map(textOf).join('\n'));
    const hasMoved = headlinesOf(last).join() !== headlines.join();
    const isReworded = withoutUsage(last.finding.summary) !== withoutUsage(finding.summary);
    if (hasMoved || isReworded || flapping !== last.flapping) {
      const hasWorsened = finding.severity === 'critical' && last.finding.severity !== 'critical';
      const isWorse = hasWorsened || causesOf(now).length > causesOf(last).length;
      const history = {
        acknowledgement:
          isWorse && last.acknowledgement
            ? { ...last.acknowledgement, isOutdated: true }
            : last.acknowledgement,
        formerCauses: formerCauses(last, now),
        worsenedAt: hasWorsened ? at : last.worsenedAt,
      };
      return revise(next, 'incident.changed', { ...last, ...now, ...history, since, flapping });
    }
    // Changed wording or advice updates the existing messages, but notifies nobody.
    const hasLearnt =
      JSON.stringify(changes) !== JSON.stringify(last.changes) ||
      Boolean(finding.since && !last.finding.since);
    return hasLearnt || differs(({ summary, fix }) => summary + JSON.stringify(fix))
      ? revise(next, 'incident.ongoing', { ...last, ...now, since })
      : { state: next };
  }

  const failingSince = earliest(state.failingSince, observed);
  if (instant(at) - instant(failingSince) < settleFor(diagnosis, settings))
    return { state: { ...remembered(state), failingSince } };
  if (
    last?.ending?.as === 'recovered' &&
    instant(failingSince) - instant(last.ending.at) < settings.reopenWithin
  ) {
    const { next, flapping } = carryOn(true);
    const relapse = {
      openedAt: at,
      relapsedAt: failingSince,
      relapses: (last.relapses ?? 0) + 1,
      flapping,
      ending: undefined,
    };
    // While it flaps, receivers see one unbroken incident, so its acknowledgement lasts.
    const isWorse = finding.severity === 'critical' && last.finding.severity !== 'critical';
    const acknowledgement = last.flapping && !isWorse ? last.acknowledgement : undefined;
    const afresh = { formerCauses: undefined, worsenedAt: undefined, since: undefined, acknowledgement };
    return revise(next, 'incident.opened', { ...last, ...now, ...relapse, ...afresh });
  }
  const id = stableId(site, database.uid, failingSince, last?.id ?? '');
  const incident = { id, database, revision: 1, startedAt: failingSince, openedAt: at, ...now };
  return {
    state: { incident, previous: last, seen: headlines },
    news: { type: 'incident.opened', incident },
  };
}

/** A database whose grace period has only restarted, say after someone deleted its pod, has not recovered. */
function isClear({ diagnosis, partial }: Observed, incident: Incident): boolean {
  const { health, pending } = diagnosis;
  if (health === 'Healthy' || health === 'Paused') return true;
  return (
    health === 'Progressing' &&
    !partial &&
    pending.length === 0 &&
    causesOf(incident).every((cause) => CAUSES[cause].endsOnceScheduled)
  );
}

export function close(state: IncidentState, open: Incident, ending: Ending): Step {
  const flapping = ending.as === 'recovered' ? open.flapping : undefined;
  return revise(state, 'incident.closed', { ...open, ending, flapping });
}
