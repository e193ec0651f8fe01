// Who wants a rebuild: a person, by a request on a claim, or the database's owner, by opting in.
import type { Claim, Pod } from '../model/objects.ts';
import { request, type Request } from '../model/rebuild.ts';
import type { Snapshot } from '../model/snapshot.ts';
import { ANNOTATIONS } from '../operators/cnpg/annotations.ts';
import { isCnpg } from '../operators/cnpg/operator.ts';
import { HOUR, instant, MINUTE } from '../text/time.ts';
import type { RemediationSettings } from './candidate.ts';

/** How long a rebuild may wait for its guards, and for a replaced pod. */
export const PATIENCE = 15 * MINUTE;

/** Undefined unless it is this claim's own, and is valid now and for a short while only. */
export function requestOn({ metadata }: Claim, now: number): Request | undefined {
  const text = metadata.annotations?.[ANNOTATIONS.request];
  if (!text) return undefined;
  try {
    const found = request.parse(JSON.parse(text));
    const [at, until] = [instant(found.at), instant(found.until)];
    const isCurrent = at - MINUTE <= now && now < until && until - at <= HOUR;
    return found.claim === metadata.uid && isCurrent ? found : undefined;
  } catch {
    return undefined;
  }
}

export function isMarked({ metadata }: Pod): boolean {
  return metadata.annotations?.[ANNOTATIONS.marker] !== undefined;
}

export function isOptedIn({ resource }: Snapshot, { mode }: RemediationSettings): boolean {
  return mode === 'auto' && resource.metadata.annotations?.[ANNOTATIONS.optIn] === 'true';
}

/** Why pgwhy may not act by itself, although the database has opted in. */
export function silenceOf({ resource, namespaces, observedAt }: Snapshot): string | undefined {
  if (namespaces.length === 0) return 'its Namespace, which may be silenced, could not be read';
  const isSilenced = [resource, ...namespaces].some(({ metadata }) => {
    const until = metadata.annotations?.['pgwhy.io/silence-until'];
    // Whoever wrote something that is not a time meant a silence.
    return until && !(instant(until) <= instant(observedAt));
  });
  return isSilenced ? 'it is silenced' : undefined;
}

/** Whether the remediate function should look. `hasCandidate` says that a replica's trouble is one that a copy can mend. */
export function concernsRemediation(
  snapshot: Snapshot,
  hasCandidate: boolean,
  settings: RemediationSettings,
): boolean {
  return (
    isCnpg(snapshot) &&
    (snapshot.pods.some(isMarked) ||
      snapshot.claims.some((claim) => requestOn(claim, instant(snapshot.observedAt))) ||
      (hasCandidate && isOptedIn(snapshot, settings)))
  );
}
