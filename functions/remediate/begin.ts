// Decides whether a rebuild begins, and reserves its place under the limits.
import { stableId } from '../../shared/core/model/events.ts';
import {
  isActive,
  type News,
  type Rebuild,
  type SiteRebuilds,
  type Request,
} from '../../shared/core/model/rebuild.ts';
import {
  candidatesIn,
  dataClaimOf,
  isMendable,
  type RebuildContext,
} from '../../shared/core/rebuild/candidate.ts';
import { isOptedIn, PATIENCE, requestOn, silenceOf } from '../../shared/core/rebuild/consent.ts';
import { failing, GUARDS, objections, runGuards, type Check } from '../../shared/core/rebuild/guards.ts';
import { LIMITS, worthKeeping } from '../../shared/core/rebuild/limits.ts';
import { STALL_GUARDS, type StalledCandidate } from '../../shared/core/rebuild/stall.ts';
import { DISCARD_FLAG } from '../../shared/core/rebuild/unique-data.ts';
import { instant } from '../../shared/core/text/time.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import { noteStall } from './stalls.ts';
import { eventsFor, report, updateRebuilds, type RebuildTask } from './state.ts';

/** Answers each new request, or else acts for a database that has opted in. Returns the rebuild that began. */
export async function begin(
  task: RebuildTask,
  state: SiteRebuilds,
  context: RebuildContext,
): Promise<Rebuild | undefined> {
  const { snapshot, now } = context.database;
  const answered = new Set([...state.rebuilds, ...state.refused].map(({ id }) => id));
  const candidates = candidatesIn(context);
  for (const candidate of candidates) {
    const claim = dataClaimOf(candidate.instance);
    const request = claim && requestOn(claim, now);
    const begun = request && !answered.has(request.id) && (await consider(task, candidate, request));
    if (begun) return begun;
  }
  const isBusy = state.rebuilds.some((each) => each.database.uid === task.database.uid && isActive(each));
  const mendable =
    isBusy || !isOptedIn(snapshot, context.settings)
      ? []
      : candidates.filter(({ trouble, instance }) => isMendable(trouble) && !instance.isPrimary);
  const broken = mendable.find(({ instance }) => !instance.ready);
  const stuck = broken ? undefined : mendable.find(({ trouble }) => trouble?.cause === 'WALUnavailable');
  const stall = await noteStall(task, state, stuck);
  if (broken || !stuck) return broken && consider(task, broken);
  // The end of a log may reach back less far than the standstill.
  return consider(task, {
    ...stuck,
    stall,
    brokenSince: Math.min(stuck.brokenSince, stall?.since ?? Infinity),
  });
}

function intentFor(
  task: RebuildTask,
  { instance, trouble, brokenSince, database, cluster, stall }: StalledCandidate,
  request?: Request,
): Rebuild {
  const { snapshot, now } = database;
  const data = dataClaimOf(instance)?.metadata.uid ?? '';
  return {
    id: request?.id ?? stableId(data, now),
    database: task.database,
    instance: instance.name,
    claims: [...new Set([data, ...instance.claims.map(({ metadata }) => metadata.uid)])],
    known: snapshot.claims.map(({ metadata }) => metadata.uid),
    cause: trouble?.cause ?? 'InstancesNotReady',
    brokenSince,
    by: request?.by,
    discardsCommits: request?.discardsCommits,
    followedPromotion: instant(cluster.status.currentPrimaryTimestamp),
    stall: stall && { position: stall.position, since: stall.since },
    phase: 'intended',
    at: now,
    until: request ? instant(request.until) : now + PATIENCE,
    asks: 0,
  };
}

function verdictOn({ instance, cause, by, discardsCommits }: Rebuild, checks: Check[]): News {
  const names = (some: Check[]): string => some.map(({ name }) => name).join(', ');
  const failed = failing(checks);
  const passed = `Checks passed: ${names(checks.filter((check) => !failed.includes(check)))}.`;
  const subject = `A rebuild of ${instance}, ${by === undefined ? 'which the database has opted in to' : `asked for by ${by}${discardsCommits ? ` with ${DISCARD_FLAG}` : ''}`},`;
  return failed.length > 0
    ? {
        stage: 'refused',
        key: names(failed),
        text: `${subject} is refused: ${objections(checks)}. Checks failed: ${names(failed)}. ${passed}`,
      }
    : { stage: 'accepted', text: `${subject} is accepted for ${cause}. ${passed}` };
}

async function consider(
  task: RebuildTask,
  candidate: StalledCandidate,
  request?: Request,
): Promise<Rebuild | undefined> {
  const { settings, database } = candidate;
  const wanted = intentFor(task, candidate, request);
  const notAllowed =
    settings.mode === 'suggest' ? 'remediation.mode is suggest, so pgwhy only advises' : undefined;
  const guards = [
    {
      name: 'consent',
      claim: 'It is wanted',
      objection: request ? notAllowed : silenceOf(database.snapshot),
    },
    ...runGuards(GUARDS, { ...candidate, discardsCommits: request?.discardsCommits }),
    ...(!request && candidate.instance.ready ? runGuards(STALL_GUARDS, candidate) : []),
  ];
  // If only a waiting period is left, report no refusal: the finding already says so.
  const isEarly = failing(guards).length > 0 && failing(guards).every(({ until }) => until);
  if (!request && isEarly) return undefined;

  let verdict = verdictOn(wanted, guards);
  await updateRebuilds(task, (state) => {
    verdict = verdictOn(wanted, [
      ...guards,
      ...runGuards(LIMITS, { wanted, past: state.rebuilds, settings }),
    ]);
    const isAccepted = verdict.stage === 'accepted';
    if (task.dryRun || (!isAccepted && !request)) return state;
    const refused = state.refused.filter(({ until }) => until > database.now);
    return {
      ...state,
      rebuilds: [...worthKeeping(state.rebuilds, database.now, settings), ...(isAccepted ? [wanted] : [])],
      refused: isAccepted ? refused : [...refused, { id: wanted.id, until: wanted.until }],
      outbox: [...state.outbox, ...eventsFor(task, wanted.id, [verdict])],
    };
  });

  // An unstored verdict is reached again at each reconcile. A stable id makes it one record.
  const once = request?.id ?? stableId(wanted.claims[0] ?? '', task.incidentId ?? '');
  if (task.dryRun) {
    const action = {
      database: task.database,
      actor: 'remediate',
      action: 'rebuild.accept',
      outcome: 'dry-run',
      reason: verdict.text,
    } as const;
    await task.bus.publish([actionEvent(task.site, action, stableId(once, verdict.text))]);
    return undefined;
  }
  if (verdict.stage === 'accepted') return wanted;
  if (!request) await report(task, eventsFor(task, once, [verdict]));
  return undefined;
}
