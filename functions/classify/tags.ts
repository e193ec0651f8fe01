import type { DatabaseRef } from '../../shared/core/model/diagnosis.ts';
import { createEvent, stableId, type BusEvent } from '../../shared/core/model/events.ts';
import { isTime } from '../../shared/core/text/time.ts';
import { ON_CALL } from '../../shared/core/model/annotations.ts';
import type { Tags } from '../../shared/core/model/state.ts';
import { clip } from '../../shared/core/text/plain.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';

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
    if (!value || value === before?.silencedUntil || isTime(value)) return [];
    const reason = `${ON_CALL.silenceUntil} on the ${place} is "${clip(value, 100)}", not a time such as 2026-11-02T10:00:00Z, and silences nothing`;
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
