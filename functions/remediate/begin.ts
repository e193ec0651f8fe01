// Decides whether a rebuild begins, and reserves its place under the limits.
import { stableId } from '../../shared/core/model/events.ts';
import {
  isActive,
  type News,
  type Rebuild,
  type RebuildLedger,
  type Request,
} from '../../shared/core/model/rebuild.ts';
import {
  candidatesIn,
  dataClaimOf,
  isMendable,
  type RebuildCandidate,
  type RebuildContext,
} from '../../shared/core/rebuild/candidate.ts';
import { isOptedIn, PATIENCE, requestOn, silenceOf } from '../../shared/core/rebuild/consent.ts';
import { failing, GUARDS, objections, runGuards, type Check } from '../../shared/core/rebuild/guards.ts';
import { LIMITS, worthKeeping } from '../../shared/core/rebuild/limits.ts';
import { DISCARD_FLAG } from '../../shared/core/rebuild/unique-data.ts';
import { instant } from '../../shared/core/text/time.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import { eventsFor, tell, updateLedger, type Visit } from './ledger.ts';

/** Answers each new request, or else acts for a database that has opted in. Returns the rebuild that began. */
export async function begin(
  visit: Visit,
  ledger: RebuildLedger,
  context: RebuildContext,
): Promise<Rebuild | undefined> {
  const { snapshot, now } = context.database;
  const answered = new Set([...ledger.rebuilds, ...ledger.refused].map(({ id }) => id));
  const candidates = candidatesIn(context);
  for (const candidate of candidates) {
    const claim = dataClaimOf(candidate.instance);
    const request = claim && requestOn(claim, now);
    const begun = request && !answered.has(request.id) && (await consider(visit, candidate, request));
    if (begun) return begun;
  }
  const isBusy = ledger.rebuilds.some((each) => each.database.uid === visit.database.uid && isActive(each));
  if (isBusy || !isOptedIn(snapshot, context.settings)) return undefined;
  const broken = candidates.find(({ trouble, instance }) => isMendable(trouble) && !instance.isPrimary);
  return broken && consider(visit, broken);
}

function intentFor(
  visit: Visit,
  { instance, trouble, brokenSince, database, cluster }: RebuildCandidate,
  request?: Request,
): Rebuild {
  const { snapshot, now } = database;
  const data = dataClaimOf(instance)?.metadata.uid ?? '';
  return {
    id: request?.id ?? stableId(data, now),
    database: visit.database,
    instance: instance.name,
    claims: [...new Set([data, ...instance.claims.map(({ metadata }) => metadata.uid)])],
    known: snapshot.claims.map(({ metadata }) => metadata.uid),
    cause: trouble?.cause ?? 'InstancesNotReady',
    brokenSince,
    by: request?.by,
    discardsCommits: request?.discardsCommits,
    followedPromotion: instant(cluster.status.currentPrimaryTimestamp),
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
  visit: Visit,
  candidate: RebuildCandidate,
  request?: Request,
): Promise<Rebuild | undefined> {
  const { settings, database } = candidate;
  const wanted = intentFor(visit, candidate, request);
  const notAllowed =
    settings.mode === 'suggest' ? 'remediation.mode is suggest, so pgwhy only advises' : undefined;
  const guards = [
    {
      name: 'consent',
      claim: 'It is wanted',
      objection: request ? notAllowed : silenceOf(database.snapshot),
    },
    ...runGuards(GUARDS, { ...candidate, discardsCommits: request?.discardsCommits }),
  ];
  // The finding already says that it is only a matter of time.
  const isEarly = failing(guards).length > 0 && failing(guards).every(({ until }) => until);
  if (!request && isEarly) return undefined;

  let verdict = verdictOn(wanted, guards);
  await updateLedger(visit, (ledger) => {
    verdict = verdictOn(wanted, [
      ...guards,
      ...runGuards(LIMITS, { wanted, past: ledger.rebuilds, settings }),
    ]);
    const isAccepted = verdict.stage === 'accepted';
    if (visit.dryRun || (!isAccepted && !request)) return ledger;
    const refused = ledger.refused.filter(({ until }) => until > database.now);
    return {
      rebuilds: [...worthKeeping(ledger.rebuilds, database.now, settings), ...(isAccepted ? [wanted] : [])],
      refused: isAccepted ? refused : [...refused, { id: wanted.id, until: wanted.until }],
      outbox: [...ledger.outbox, ...eventsFor(visit, wanted.id, [verdict])],
    };
  });

  // What is not stored is decided again at each look, and known for a repeat by its id.
  const once = request?.id ?? stableId(wanted.claims[0] ?? '', visit.incidentId ?? '');
  if (visit.dryRun) {
    const action = {
      database: visit.database,
      actor: 'remediate',
      action: 'rebuild.accept',
      outcome: 'dry-run',
      reason: verdict.text,
    } as const;
    await visit.bus.publish([actionEvent(visit.site, action, stableId(once, verdict.text))]);
    return undefined;
  }
  if (verdict.stage === 'accepted') return wanted;
  if (!request) await tell(visit, eventsFor(visit, once, [verdict]));
  return undefined;
}
