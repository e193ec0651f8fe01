// From a stored rebuild and a live look to its next state. It is pure.
import type { Pod } from '../model/objects.ts';
import type { News, Rebuild } from '../model/rebuild.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import { DAY, formatDuration, MINUTE } from '../text/time.ts';
import {
  candidatesIn,
  dataClaimOf,
  isMendable,
  type RebuildCandidate,
  type RebuildContext,
} from './candidate.ts';
import { isMarked, isOptedIn, requestOn, silenceOf } from './consent.ts';
import { failing, GUARDS, objections, runGuards } from './guards.ts';
import { STALL_GUARDS } from './stall.ts';

export interface Step {
  rebuild: Rebuild;
  news: News[];
  /** To be annotated, once the new state is stored. */
  ask?: Pod;
}

/** The old pod may take half an hour to stop. */
const REPLACED_WITHIN = 45 * MINUTE;
const COPIED_WITHIN = 7 * DAY;

export function end(rebuild: Rebuild, phase: 'done' | 'failed' | 'withdrawn', why: string, at: number): Step {
  const outcome = { done: 'is done', failed: 'has failed and needs a person', withdrawn: 'is withdrawn' }[
    phase
  ];
  return {
    rebuild: { ...rebuild, phase, at, asking: undefined },
    news: [{ stage: phase, text: `The rebuild of ${rebuild.instance} ${outcome}: ${why}.` }],
  };
}

export function written(rebuild: Rebuild): Step {
  const { asking, instance, asks } = rebuild;
  const text = `Asked the operator to replace ${instance}${asks > 1 ? ' again, after the same checks' : ''}.`;
  return {
    rebuild: { ...rebuild, asking: asking && { ...asking, isWritten: true } },
    news: asking?.isWritten ? [] : [{ stage: 'asked', text, key: asks }],
  };
}

export function advance(rebuild: Rebuild, context: RebuildContext): Step {
  const { snapshot, now } = context.database;
  const stands = (uid: string): boolean =>
    snapshot.claims.some(({ metadata }) => metadata.uid === uid && !metadata.deletionTimestamp);
  if (!rebuild.claims.every(stands))
    return rebuild.asks > 0
      ? follow(rebuild, context)
      : end(rebuild, 'withdrawn', 'someone else removed its volume', now);
  if (rebuild.abandoned)
    return snapshot.pods.some(isMarked)
      ? { rebuild, news: [] }
      : end(rebuild, 'withdrawn', rebuild.abandoned, now);

  const found = candidatesIn(context).find(
    ({ instance }) => dataClaimOf(instance)?.metadata.uid === rebuild.claims[0],
  );
  const abandoned = found ? reasonToAbandon(rebuild, found) : 'its volume belongs to no instance';
  if (!found || abandoned) return { rebuild: { ...rebuild, asking: undefined, abandoned }, news: [] };
  const { discardsCommits, followedPromotion } = rebuild;
  const brokenSince = Math.min(found.brokenSince, rebuild.brokenSince);
  return askOrHold(rebuild, { ...found, brokenSince, discardsCommits, followedPromotion });
}

function reasonToAbandon(
  rebuild: Rebuild,
  { instance, database, settings, trouble }: RebuildCandidate,
): string | undefined {
  const { asking, by, id, until, heldBy } = rebuild;
  const { snapshot, now } = database;
  const { pod, ready, name } = instance;
  if (ready && ((by === undefined && !rebuild.stall) || !isMendable(trouble)))
    return `${name} is ready again`;
  if (pod && asking?.pod === pod.metadata.uid) {
    const stands = isMarked(pod) && pod.metadata.annotations?.[ANNOTATIONS.unrecoverable] !== undefined;
    if (asking.isWritten && !stands) return 'its annotation was removed before the operator acted';
    if (isMarked(pod) && now >= asking.until)
      return `the operator did not act within ${formatDuration(settings.actWithin)}`;
  }
  if (now >= until) return `its time ran out${heldBy ? ` while it was held back (${heldBy})` : ''}`;
  if (settings.mode === 'suggest') return 'remediation.mode is now suggest';
  if (by === undefined)
    return isOptedIn(snapshot, settings) ? silenceOf(snapshot) : 'the database is no longer opted in';
  return instance.claims.some((claim) => requestOn(claim, now)?.id === id)
    ? undefined
    : 'the request was taken back';
}

function askOrHold(rebuild: Rebuild, candidate: RebuildCandidate): Step {
  const {
    instance: { pod, name },
    database,
    settings,
  } = candidate;
  const { stall } = rebuild;
  const checks = runGuards([...GUARDS, ...(stall && candidate.instance.ready ? STALL_GUARDS : [])], {
    ...candidate,
    stall,
  });
  const heldBy = failing(checks)
    .map((check) => check.name)
    .join(', ');
  if (heldBy || !pod) {
    const text = `The rebuild of ${name} is held back: ${objections(checks)}.`;
    return {
      rebuild: { ...rebuild, asking: undefined, heldBy },
      news: heldBy === rebuild.heldBy ? [] : [{ stage: 'held', text, key: heldBy }],
    };
  }
  const isAskedOfThisPod = rebuild.asking?.pod === pod.metadata.uid;
  // An annotation that no stored state vouches for is withdrawn first.
  if (isMarked(pod)) return isAskedOfThisPod ? written(rebuild) : { rebuild, news: [] };
  const asking = {
    pod: pod.metadata.uid,
    until: Math.min(database.now + settings.actWithin, rebuild.until),
    isWritten: false,
  };
  const asks = rebuild.asks + (isAskedOfThisPod ? 0 : 1);
  return { rebuild: { ...rebuild, asking, asks, heldBy: undefined }, news: [], ask: pod };
}

/** The volumes are going or gone. Nothing is asked any more: a pod of the same name is now another instance. */
function follow(stored: Rebuild, context: RebuildContext): Step {
  const { now, instances, wanted } = context.database;
  if (stored.phase === 'intended') {
    const text = `The volumes of ${stored.instance} are being deleted, and a new replica will be copied.`;
    return { rebuild: { ...stored, phase: 'replacing', at: now }, news: [{ stage: 'replacing', text }] };
  }
  const fresh = candidatesIn(context).find(({ instance }) => {
    const claim = dataClaimOf(instance);
    return claim && !stored.known.includes(claim.metadata.uid);
  });
  const rebuild = {
    ...stored,
    asking: stored.asking && now < stored.asking.until ? stored.asking : undefined,
    replacement: (fresh && dataClaimOf(fresh.instance)?.metadata.uid) ?? stored.replacement,
  };
  if (fresh?.instance.ready) return end(rebuild, 'done', `the new ${fresh.instance.name} is ready`, now);
  if (fresh?.trouble && fresh.trouble.dueAt <= now) {
    const { cause, what } = fresh.trouble;
    return end(
      rebuild,
      'failed',
      `its replacement fails ${cause === rebuild.cause ? 'in the same way' : 'too'} (${cause}: ${what})`,
      now,
    );
  }
  if (!fresh && instances.filter(({ ready }) => ready).length >= wanted)
    return end(rebuild, 'done', 'the cluster needs no replacement', now);
  const limit = fresh ? COPIED_WITHIN : REPLACED_WITHIN;
  return now - rebuild.at < limit
    ? { rebuild, news: [] }
    : end(rebuild, 'failed', `no replacement was ready within ${formatDuration(limit)}`, now);
}
