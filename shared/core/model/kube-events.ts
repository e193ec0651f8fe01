import type { KubeEvent, Metadata } from './objects.ts';
import { instant } from '../text/time.ts';

/** The component named in the Events that pgwhy writes. */
export const COMPONENT = 'pgwhy';

const MESSAGES_PER_REASON = 4;

/** Kubernetes has two Event recorders, and each fills different fields. */
export function lastSeen(event: KubeEvent): number {
  return instant(
    event.series?.lastObservedTime ??
      event.lastTimestamp ??
      event.eventTime ??
      event.metadata.creationTimestamp,
  );
}

/** The message without its wrapping, which names a different pod on each attempt. */
export function gist(event: KubeEvent): string {
  return event.message
    .replace(/^\(combined from similar events\): /, '')
    .replace(/^Error creating: |^create (?:Pod|Claim) .{1,800}? in StatefulSet \S+ failed error: /i, '')
    .replace(/^pods? "[^"]*" is (forbidden|invalid): /i, (_, verdict: string) =>
      verdict === 'invalid' ? 'the pod is invalid: ' : '',
    );
}

/** Names recur, so an Event about an earlier object of the same name is not about this one. */
export function isAbout(event: KubeEvent, kind: string, object: Metadata): boolean {
  const { involvedObject } = event;
  if (involvedObject.kind !== kind || involvedObject.name !== object.name) return false;
  return involvedObject.uid && !isStandIn(object.uid)
    ? involvedObject.uid === object.uid
    : lastSeen(event) >= instant(object.creationTimestamp);
}

/** For saved objects whose UID was edited out. */
export function standInUid(...identity: string[]): string {
  return `unknown:${identity.join('/')}`;
}

export function isStandIn(uid: string): boolean {
  return uid.startsWith('unknown:');
}

/** The few newest distinct messages for each object and reason, newest first. */
export function distinctEvents(events: KubeEvent[]): KubeEvent[] {
  const seen = new Map<string, Set<string>>();
  return events
    .toSorted((a, b) => lastSeen(b) - lastSeen(a) || a.metadata.uid.localeCompare(b.metadata.uid))
    .filter((event) => {
      const { kind, name, uid } = event.involvedObject;
      const key = [kind, name, uid, event.reason].join('/');
      const messages = seen.get(key) ?? new Set();
      if (messages.has(gist(event)) || messages.size >= MESSAGES_PER_REASON) return false;
      seen.set(key, messages.add(gist(event)));
      return true;
    });
}
