// Reads what `-f` names, and sorts it into objects and logs.
import type { RawObject } from '../../shared/core/model/objects.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { indexLogs, type SavedLogs } from './log-index.ts';
import { readFiles, type SavedObject } from './reader.ts';
import { indexReplies, type SavedReplies } from './replies.ts';

export interface Saved {
  objects: SavedObject[];
  logs: SavedLogs;
  replies: SavedReplies;
  /** Those that `--save` wrote. */
  snapshots: Snapshot[];
  /** Why files that may be logs were skipped. */
  problems: string[];
}

export async function readSaved(paths: string[]): Promise<Saved> {
  const { objects, logs, replies, snapshots, passedOver, problems } = await readFiles(paths);
  if (objects.length + snapshots.length === 0 && passedOver[0]) throw passedOver[0].error;
  const saved = snapshots.flatMap(({ source, snapshot }) =>
    snapshot.pods.map((pod) => ({ source, object: pod as RawObject })),
  );
  return {
    objects,
    logs: indexLogs(logs, objects),
    replies: indexReplies(replies, [...objects, ...saved]),
    snapshots: snapshots.map(({ snapshot }) => snapshot),
    problems,
  };
}
