// Keeps the summaries that `incidents` and `report` read.

import PQueue from 'p-queue';
import type { AuditRecord } from '../../core/model/audit.ts';
import type { DatabaseRef } from '../../core/model/diagnosis.ts';
import type { Incident } from '../../core/model/incident.ts';
import type { ServiceState, Summaries, SummaryKind } from '../../core/model/summaries.ts';
import {
  INCIDENT_ACTIONS,
  withEvidence,
  withIncident,
  withRecord,
} from '../../core/reports/incident-summary.ts';
import { STATE_OF, withSignOfLife, withTransition, type SignOfLife } from '../../core/reports/watched.ts';
import { instant, timestamp } from '../../core/text/time.ts';
import type { AuditTrail, Store } from './store.ts';
import { encodeSummary } from './summary-format.ts';

async function update<Kind extends SummaryKind>(
  { summaries }: AuditTrail,
  [site, kind, key]: [site: string, kind: Kind, key: string],
  next: (known: Summaries[Kind] | undefined) => Summaries[Kind],
): Promise<Summaries[Kind]> {
  for (;;) {
    const stored = await summaries.get(site, kind, key);
    const value = next(stored?.value);
    const isSame = stored && encodeSummary(kind, value) === encodeSummary(kind, stored.value);
    if (isSame || (await summaries.put(site, kind, key, value, stored?.version ?? 0))) return value;
  }
}

/** `time` is that of the event, if one brought the incident. */
export async function keepIncident(
  trail: AuditTrail,
  site: string,
  incident: Incident,
  time?: number,
): Promise<void> {
  const { id, openedAt } = incident;
  const { endedAt } = await update(trail, [site, 'incidents', id], (known) =>
    withIncident(known, incident, time),
  );
  await update(trail, [site, 'evidence', id], (known) =>
    withEvidence(known, incident, time ?? instant(openedAt), endedAt),
  );
}

export async function keepTransition(
  trail: AuditTrail,
  site: string,
  database: DatabaseRef,
  time: number,
  state: ServiceState | undefined,
): Promise<void> {
  await update(trail, [site, 'databases', database.uid], (known) =>
    withTransition(known, database, time, state),
  );
}

export async function keepSignOfLife(trail: AuditTrail, site: string, sign: SignOfLife): Promise<void> {
  const day = timestamp(sign.time).slice(0, 10);
  await update(trail, [site, 'coverage', day], (known) => withSignOfLife(known, sign));
}

async function once(trail: AuditTrail, site: string, of: string, work: () => Promise<void>): Promise<void> {
  if (await trail.summaries.get(site, 'imports', of)) return;
  await work();
  await trail.summaries.put(site, 'imports', of, { of }, 0);
}

/** A database that is older than summaries and stays healthy is in no event. An interrupted import resumes. */
export function importDatabases({ audit, databases }: Store, site: string): Promise<void> {
  return once(audit, site, 'databases', async () => {
    const known = new Set(
      (await audit.summaries.list(site, 'databases')).map(({ database }) => database.uid),
    );
    const imports: (() => Promise<void>)[] = [];
    for await (const { database, observedAt, diagnosis, removed, incidents } of databases.all(site)) {
      if (known.has(database.uid)) continue;
      const state = removed ?? (diagnosis && STATE_OF[diagnosis.health]);
      imports.push(async () => {
        for (const incident of [incidents.previous, incidents.incident])
          if (incident) await keepIncident(audit, site, incident);
        await keepTransition(audit, site, database, instant(observedAt), state);
      });
    }
    await new PQueue({ concurrency: 16 }).addAll(imports);
  });
}

/** Saves each report from reading the records that are older than summaries. */
export function importIncidents({ audit }: Store, site: string): Promise<void> {
  return once(audit, site, 'incidents', async () => {
    const records = new Map<string, AuditRecord[]>();
    for (const record of await audit.query({ site, actions: INCIDENT_ACTIONS })) {
      const id = record.incidentId ?? '';
      if (!records.get(id)?.push(record)) records.set(id, [record]);
    }
    for (const [id, own] of records) {
      const alone = own.reduce(withRecord, undefined);
      if (alone)
        await update(audit, [site, 'incidents', id], (known) => own.reduce(withRecord, known) ?? alone);
    }
  });
}
