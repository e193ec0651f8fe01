import { CHANNEL_ANNOTATION, ON_CALL } from '../model/annotations.ts';
import type { DatabaseObjects } from '../model/snapshot.ts';
import type { Tags } from '../model/state.ts';
import { requestsIn } from './annotations.ts';

/** Objects without a Namespace failed to read it, so the namespace's known tags are kept. */
export function tagsOf(objects: DatabaseObjects, known?: Tags): Tags {
  const { labels, annotations } = objects.resource.metadata;
  const [namespace] = objects.namespaces;
  const requests = requestsIn(objects);
  return {
    labels: labels ?? {},
    silencedUntil: requests ? requests.silenceUntil : annotations?.[ON_CALL.silenceUntil],
    namespace: namespace
      ? {
          labels: namespace.metadata.labels ?? {},
          silencedUntil: namespace.metadata.annotations?.[ON_CALL.silenceUntil],
          channel: namespace.metadata.annotations?.[CHANNEL_ANNOTATION],
        }
      : known?.namespace,
  };
}
