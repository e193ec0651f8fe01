import { CHANNEL_ANNOTATION, ON_CALL } from '../model/fields.ts';
import type { DatabaseObjects } from '../model/snapshot.ts';
import type { DatabaseState, Tags } from '../model/state.ts';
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

/** With the silence that stands, which a click, a recovery or `unsilence` may have made another than the annotation's. */
export function tagsIn({ tags, onCall }: Partial<Pick<DatabaseState, 'tags' | 'onCall'>> = {}):
  Tags | undefined {
  if (!tags || !(onCall?.silence ?? onCall?.seen?.silence)) return tags;
  return { ...tags, silencedUntil: onCall.silence?.until };
}
