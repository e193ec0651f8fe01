// From snapshots to the report that `diagnose` prints.
import { ownCondition, unsigned } from '../shared/core/model/conditions.ts';
import type { Diagnosis, Evidence, Finding, Ranking } from '../shared/core/model/diagnosis.ts';
import type { Scrapes } from '../shared/core/model/scrapes.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import type { EvidenceReader, Examination } from '../shared/core/examine.ts';
import type { SavedObject } from './dump/reader.ts';

export interface SnapshotSource {
  observedAt: string;
  /** The input says when it was saved. */
  isDated?: boolean;
  snapshots: Snapshot[];
  reader: EvidenceReader;
  /** Saved input, whole. A snapshot keeps only what a diagnosis needs. */
  objects?: SavedObject[];
  /** A command that saves what the input lacks of this database. */
  collect?(snapshot: Snapshot): string | undefined;
  /** Completes "no database …". */
  where?: string;
  /** What could not be read. */
  problems?: string[];
  /** How many databases were too malformed for a snapshot. */
  unjudged?: number;
  /** It holds only the databases that match `-l`. */
  isSelected?: boolean;
  /** Every database that someone who mistyped a name may have meant. */
  known?(): Promise<{ namespace: string; name: string }[]>;
}

export interface ClusterReport extends Omit<Diagnosis, 'pending' | 'lastKnown' | 'isConclusive'> {
  /** Only where several were asked. */
  context?: string;
  operator: string;
  namespace: string;
  name: string;
  findings: (Finding & { ranking?: Ranking })[];
  /** The instances' metrics and statuses that could not be read. What only those would show is unknown. */
  unread?: Scrapes['unread'];
}

export interface Report {
  apiVersion: 'pgwhy/v1';
  observedAt: string;
  clusters: ClusterReport[];
  /** Of several contexts, those that could not be read. Their databases are unknown. */
  unreadContexts?: { context: string; reason: string }[];
}

export function examinationReport({ snapshot, diagnosis, rankings }: Examination): ClusterReport {
  const { operatorLog, logs } = snapshot;
  const stored = (operatorLog?.unread ?? logs.some(({ unread }) => unread)) ? storedVerdict(snapshot) : [];
  const findings = diagnosis.findings.map((finding, index) => ({
    ...finding,
    evidence: index === 0 ? [...finding.evidence, ...stored] : finding.evidence,
    ranking: rankings[index],
  }));
  return reportOf(snapshot, { ...diagnosis, findings });
}

export function reportOf(
  { operator, resource, scrapes }: Snapshot,
  { health, summary, findings, conditions, changes = [] }: Diagnosis,
): ClusterReport {
  const { namespace, name } = resource.metadata;
  return {
    operator,
    namespace,
    name,
    health,
    summary,
    findings,
    changes,
    conditions,
    ...(scrapes?.unread.length ? { unread: scrapes.unread } : {}),
  };
}

/** Quotes the stored condition: a running pgwhy may have read a log that this user is not allowed to. */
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
