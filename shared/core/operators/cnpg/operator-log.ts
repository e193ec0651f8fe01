// The operator's own log: whom a line is about, and whether what it says still holds.
import * as z from 'zod';
import { lastCreatedAt } from '../../diagnosis/evidence.ts';
import type { Database } from '../../diagnosis/database.ts';
import { LONGEST_BACKOFF, type Line, type OperatorLogFormat } from '../../logs/operator.ts';
import type { Evidence } from '../../model/diagnosis.ts';
import { isReady, unreadySince } from '../../model/pods.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { instant, MINUTE } from '../../text/time.ts';
import type { CnpgSnapshot } from './schemas.ts';

/** Of the volume snapshots that a Cluster is to be restored from. */
const verification = z.object({
  status: z.object({ errors: z.array(z.object({ objectName: z.string(), message: z.string() })) }),
});

export const operatorLogFormat: OperatorLogFormat = {
  // Each controller logs its own object's name as `name`, which a line about a pod may overwrite.
  databaseIn({ controllerKind = 'Cluster', namespace = '', name = '', ...fields }) {
    if (controllerKind === 'Pooler') return `${namespace}/Pooler/${fields['Pooler.name'] ?? name}`;
    return controllerKind === 'Cluster' ? `${namespace}/${fields['Cluster.name'] ?? name}` : undefined;
  },
  otherPaths: (snapshot) =>
    (snapshot as CnpgSnapshot).poolers.map(({ metadata }) => `${metadata.namespace}/Pooler/${metadata.name}`),
  waits:
    /Cannot extract Pod status|source backup object is not completed|Volume snapshots verification failed|chosen new primary is still not connected|Waiting for all WAL receivers to be down/,
  reasonIn: (entry) =>
    verification
      .safeParse(entry)
      .data?.status.errors.map(({ objectName, message }) => `${objectName}: ${message}`)
      .join('; '),
  objectIn({ controllerKind, msg = '', name = '', podName, ...fields }, isError) {
    if (controllerKind === 'Pooler') return `Pooler/${fields['Pooler.name'] ?? name}`;
    if (isError) return undefined;
    return msg.includes('Pod status') ? `Pod/${podName ?? name}` : `Cluster/${name}`;
  },
};

export function quoteLine({ text }: Line): Evidence {
  return { source: "The operator's log", text };
}

export const firstLoggedAt = ({ time, repeated }: Line): number => instant(repeated?.since ?? time);

/** An operator that backs off tries again within as long as it has been failing, so a longer silence means success. */
export function holdsUntil(line: Line): number {
  const failingFor = instant(line.time) - firstLoggedAt(line);
  return instant(line.time) + Math.min(failingFor + 2 * MINUTE, LONGEST_BACKOFF);
}

/** A pod that is starting or stopping does not answer either, so only a ready one counts. Newest first. */
export function unansweredIn({ operatorLog, pods }: Snapshot): Line[] {
  return (operatorLog?.lines ?? []).toReversed().filter(({ about, time }) => {
    const pod = pods.find(({ metadata }) => about === `Pod/${metadata.name}`);
    return pod && isReady(pod) && unreadySince(pod) < instant(time);
  });
}

/** What the operator has said of the Cluster since it last got anywhere, and still says. Newest first, errors before waits. */
export function standingLines(database: Database): Line[] {
  const { snapshot, name, now } = database;
  const lines = (snapshot.operatorLog?.lines ?? []).toReversed();
  const from = Math.max(lastCreatedAt(database), instant(snapshot.resource.editedAt));
  return [
    ...lines.filter(({ about }) => !about),
    ...unansweredIn(snapshot),
    ...lines.filter(({ about }) => about === `Cluster/${name}`),
  ].filter((line) => instant(line.time) >= from && now < holdsUntil(line));
}
