// What `pgwhy check` reports.
import type { Cause } from '../model/causes.ts';
import type { Evidence, Fix } from '../model/diagnosis.ts';

/** Worst first. */
export const LEVELS = ['high', 'medium', 'low'] as const;
export type Level = (typeof LEVELS)[number];

const FORESEEN = {
  QuotaExceeded: 'A ResourceQuota would refuse a pod, a Job or a volume claim',
  AdmissionDenied: 'Admission would refuse the database or one of its objects',
  MissingReference: 'It names an object that does not exist',
  PVCProvisioningFailed: 'Its volume claims would get no volume',
  Unschedulable: 'No node would take one of its pods',
  ResizeStuck: 'A volume is asked to grow and cannot',
  DrainBlocked: 'It would block the drain',
} satisfies Partial<Record<Cause, string>>;

/** Every id, with what it means. docs/check.md lists them too. */
export const RISKS = {
  NoBackup: 'No WAL archive, or no base backup scheduled',
  BackupStale: 'The newest restorable point is old, or there is none',
  ScheduleMisread: 'A five-field schedule is read with seconds first',
  ArchiveCollision: 'Two databases write to one archive',
  SingleInstance: 'There is no replica to fail over to',
  SharedFate: 'All instances are on one node or in one zone',
  SyncWithoutSpare: 'Losing one standby would stop commits',
  MemoryOvercommitted: "PostgreSQL's settings do not fit the memory limit",
  UnboundedSlots: 'A dead replication slot could fill the volume',
  NoRoomToRecover: 'There is no room for a replacement, or a volume cannot grow',
  InvalidConfiguration: 'PostgreSQL refuses a parameter or a pg_hba rule',
  ...FORESEEN,
  RestartOnApply: 'The edit restarts the primary',
  SwitchoverOnApply: 'The edit restarts the replicas and switches over',
  DrainSwitchover: 'The drain causes a switchover',
  DrainOutage: 'The drain stops the primary, and no replica can take over',
  DrainLosesQuorum: 'The drain leaves too few synchronous standbys',
  NowhereToGo: 'No other node would take an evicted instance',
};
export type RiskId = keyof typeof RISKS;

export function isRiskId(id: string): id is RiskId {
  return Object.hasOwn(RISKS, id);
}

/** Keys and list positions, from the top of an object. */
export type FieldPath = (string | number)[];

export interface Location {
  kind: string;
  name: string;
  /** Absent for an object that was read from the API server. */
  file?: string;
  path: FieldPath;
}

export interface Risk {
  id: RiskId;
  level: Level;
  /** What would happen. */
  summary: string;
  evidence: Evidence[];
  fix: Fix[];
  location: Location;
  accepted?: { reason: string; on: string };
}

export interface Unchecked {
  what: string;
  reason: string;
}

export interface CheckedDatabase {
  /** Only where several were asked. */
  context?: string;
  operator: string;
  namespace: string;
  name: string;
  file?: string;
  /** Worst first, and the accepted ones last. */
  risks: Risk[];
  /** What had to be taken for granted about objects that were not seen. */
  assumed: string[];
  unchecked: Unchecked[];
}

export interface CheckReport {
  apiVersion: 'pgwhy/v1';
  clusters: CheckedDatabase[];
  /** Of several contexts, those that could not be read. Their databases are unchecked. */
  unreadContexts?: { context: string; reason: string }[];
}

/** The risks at this level or above that nobody has accepted. */
export function openRisks({ risks }: CheckedDatabase, level: Level): Risk[] {
  return risks.filter((risk) => !risk.accepted && LEVELS.indexOf(risk.level) <= LEVELS.indexOf(level));
}

export function urgencyOf(risk: Risk | undefined): number {
  return risk ? LEVELS.indexOf(risk.level) + (risk.accepted ? LEVELS.length : 0) : 2 * LEVELS.length;
}

export function fieldName(path: FieldPath): string {
  return path.map((key, index) => (typeof key === 'number' ? `[${key}]` : index ? `.${key}` : key)).join('');
}
