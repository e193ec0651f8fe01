// From snapshots to the report that `diagnose` prints.
import type { Diagnosis, Evidence } from '../shared/contracts/diagnosis.ts';
import type { LogExcerpt, OperatorLog, OperatorName, Snapshot } from '../shared/contracts/snapshot.ts';
import { diagnose, type DiagnosisSettings } from '../shared/diagnosis/diagnose.ts';
import type { LogRequest } from '../shared/diagnosis/suspicion.ts';
import { ownCondition, unsigned } from '../shared/snapshot/conditions.ts';

export interface SnapshotSource {
  observedAt: string;
  snapshots: Snapshot[];
  readLog(namespace: string, request: LogRequest): Promise<LogExcerpt>;
  readOperatorLog(snapshot: Snapshot): Promise<OperatorLog>;
  /** A command that saves what the input lacks of this database. */
  collect?(snapshot: Snapshot): string | undefined;
  /** Completes "no database …". */
  where?: string;
  /** What could not be read. */
  problems?: string[];
  /** How many databases were too malformed for a snapshot. */
  unjudged?: number;
}

export interface ClusterReport extends Omit<Diagnosis, 'pending' | 'lastKnown'> {
  operator: OperatorName;
  namespace: string;
  name: string;
}

export interface Report {
  apiVersion: 'pgwhy/v1';
  observedAt: string;
  clusters: ClusterReport[];
}

export async function examine(
  snapshot: Snapshot,
  source: SnapshotSource,
  settings: DiagnosisSettings,
): Promise<{ report: ClusterReport; pending: Diagnosis['pending'] }> {
  const { namespace } = snapshot.resource.metadata;
  const wanted = diagnose(snapshot, settings);
  const logs = await Promise.all(wanted.logs.map((request) => source.readLog(namespace, request)));
  const operatorLog = wanted.wantsOperatorLog ? await source.readOperatorLog(snapshot) : undefined;
  const { diagnosis } = diagnose({ ...snapshot, logs, operatorLog }, settings);
  const report = reportOf(snapshot, diagnosis);
  if (operatorLog?.unread ?? logs.some(({ unread }) => unread))
    report.findings[0]?.evidence.push(...storedVerdict(snapshot));
  return { report, pending: diagnosis.pending };
}

export function reportOf(
  { operator, resource }: Snapshot,
  { health, summary, findings, conditions }: Diagnosis,
): ClusterReport {
  const { namespace, name } = resource.metadata;
  return { operator, namespace, name, health, summary, findings, conditions };
}

/** A running pgwhy may have read the log that this caller may not. */
function storedVerdict({ resource }: Snapshot): Evidence[] {
  const stored = [
    ['Degraded', 'True'],
    ['Provisioning', 'False'],
  ].flatMap(([type = '', status]) => {
    const condition = ownCondition(resource.status.conditions, type);
    return condition && condition.status === status ? [condition] : [];
  });
  return stored.slice(0, 1).map(({ type, status, reason, message }) => ({
    source: `Stored condition ${type}=${status}/${reason ?? ''}, written earlier by pgwhy and not checked now`,
    text: unsigned(message ?? ''),
  }));
}
