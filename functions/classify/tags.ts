import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { createEvent, stableId, type BusEvent } from '../../shared/core/model/events.ts';
import { time } from '../../shared/core/model/fields.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import type { Tags } from '../../shared/core/model/state.ts';
import { clip } from '../../shared/core/text/plain.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';

const SILENCE = 'pgwhy.io/silence-until';

interface Metadata {
  labels?: Record<string, string> | null;
  annotations?: Partial<Record<string, string>> | null;
}

function own({ labels, annotations }: Metadata): Omit<Tags, 'namespace'> {
  return { labels: labels ?? {}, silencedUntil: annotations?.[SILENCE] };
}

/** A snapshot without a Namespace failed to read it, so the namespace's known tags are kept. */
export function tagsOf({ resource, namespaces: [namespace] }: Snapshot, known: Tags | undefined): Tags {
  return { ...own(resource.metadata), namespace: namespace ? own(namespace.metadata) : known?.namespace };
}

/**
 * Reports invalid silence annotations, whose authors would otherwise rely on them. Those in `known` are already
 * reported.
 */
export function faultySilences(site: string, database: DatabaseRef, tags: Tags, known?: Tags): BusEvent[] {
  const places = [
    ['database', tags, known],
    ['namespace', tags.namespace, known?.namespace],
  ] as const;
  return places.flatMap(([place, current, before]) => {
    const value = current?.silencedUntil;
    if (!value || value === before?.silencedUntil || time.safeParse(value).success) return [];
    const reason = `${SILENCE} on the ${place} is "${clip(value, 100)}", not a time such as 2026-11-02T10:00:00Z, and silences nothing`;
    const id = stableId(database.uid, reason);
    const record = actionEvent(
      site,
      { database, actor: 'classify', action: 'silence.read', outcome: 'failed', reason },
      id,
    );
    const warning = { reason: 'InvalidSilence', message: reason };
    return [
      record,
      createEvent(
        'conditions.outdated',
        { site, id: stableId(id, 'warning'), time: record.detail.time },
        { database, warning },
      ),
    ];
  });
}
