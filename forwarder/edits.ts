// The edits that a watcher sees, by comparing each version of a resource with the last.
import type { Edit } from '../shared/core/model/diagnosis.ts';
import type { Resource } from '../shared/core/model/snapshot.ts';
import { editOf } from '../shared/core/snapshot/edits.ts';
import { differences, UNSET, type Settings } from '../shared/core/snapshot/settings.ts';
import { instant, SECOND, timestamp, wholeSeconds } from '../shared/core/text/time.ts';

const FIELDS_PER_EDIT = 8;
/** `managedFields` has whole seconds, so a manager's second write may leave its time as it was. */
const JUST_NOW = 2 * SECOND;

/** `lastWriteAt` is the newest time in the `managedFields` of the version `before`. */
export function editsBetween(
  before: Settings,
  resource: Resource,
  lastWriteAt: string | undefined,
  now: number,
): Edit[] {
  const writes = (resource.edits ?? []).filter(
    ({ time }) =>
      instant(time) > instant(lastWriteAt ?? resource.metadata.creationTimestamp) ||
      now - instant(time) < JUST_NOW,
  );
  return differences(before, resource.settings as Settings)
    .slice(0, FIELDS_PER_EDIT)
    .map((change) => {
      // Nobody owns a field that is gone, and a write that only removes fields is not recorded.
      const write =
        change.to === UNSET
          ? writes.find(({ time }) => time !== lastWriteAt && writes.length === 1)
          : editOf(change.field, writes);
      return { time: write?.time ?? wholeSeconds(timestamp(now)), manager: write?.manager, ...change };
    });
}
