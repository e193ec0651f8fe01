import type { DatabaseState, Tags } from '../model/state.ts';

/** With the silence that stands, which a click, a recovery or `unsilence` may have made another than the annotation's. */
export function tagsIn({ tags, onCall }: Partial<Pick<DatabaseState, 'tags' | 'onCall'>> = {}):
  Tags | undefined {
  if (!tags || !(onCall?.silence ?? onCall?.seen?.silence)) return tags;
  return { ...tags, silencedUntil: onCall.silence?.until };
}
