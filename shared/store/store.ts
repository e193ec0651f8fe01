import type { AuditRecord } from '../contracts/audit.ts';
import type { DatabaseState, Delivery, Lease, SiteState } from '../contracts/state.ts';

export interface Versioned<Value> {
  value: Value;
  version: number;
}

/** Values by site and key, written only if nobody else has written since they were read. */
export interface Table<Value> {
  get(site: string, key: string): Promise<Versioned<Value> | undefined>;
  /** `version` is the one that was read, or 0 if there was none. False means that another write came first. */
  put(site: string, key: string, value: Value, version: number): Promise<boolean>;
  all(site: string): AsyncIterable<Value>;
  /** It may lag the newest writes. */
  needingAttention(site: string): AsyncIterable<Value>;
}

export interface AuditQuery {
  /** A state file has one site, and needs no telling. */
  site?: string;
  namespace?: string;
  name?: string;
  since?: number;
}

export interface AuditTrail {
  has(site: string, id: string): Promise<boolean>;
  /** False if a record with this id is already there. */
  append(record: AuditRecord): Promise<boolean>;
  /** Oldest first. */
  query(query: AuditQuery): Promise<AuditRecord[]>;
}

export interface Store {
  /** By the database's UID. */
  databases: Table<DatabaseState>;
  /** By incident and receiver. */
  deliveries: Table<Delivery>;
  sites: Table<SiteState>;
  /** By target. */
  leases: Table<Lease>;
  audit: AuditTrail;
}
