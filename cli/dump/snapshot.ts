// The snapshot in a dump that `diagnose --save` wrote.
import * as z from 'zod';
import { decode } from '../../shared/platform/config/files.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { parseOrThrow } from '../../shared/core/model/parse.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { tryJson } from '../../shared/core/text/json.ts';
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import { timestamp } from '../../shared/core/text/time.ts';
import { whole, type SavedFile } from './files.ts';

export async function savedSnapshot(file: SavedFile): Promise<Snapshot> {
  const value = tryJson(decode(await whole(file)));
  if (value === undefined) throw new UserError(`${file.name} is cut off or is not JSON; save it again`);
  return parseOrThrow(
    z.object({ apiVersion: z.literal('pgwhy/v1'), snapshot: snapshotSchema }),
    value,
    file.name,
  ).snapshot;
}

/** Its logs and scrapes are read anew, under the configuration of whoever replays it. */
export function replayed(snapshot: Snapshot, at: number | undefined): Snapshot {
  const observedAt = at === undefined ? snapshot.observedAt : timestamp(at);
  return { ...snapshot, observedAt, logs: [], operatorLog: undefined, scrapes: undefined };
}
