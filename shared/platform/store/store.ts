import type { AuditRecord } from '../../core/model/audit.ts';
import type { Delivery, Member, ReceiverStatus, Storm, Timer } from '../../core/model/delivery.ts';
import type { SiteRebuilds } from '../../core/model/rebuild.ts';
import type { DatabaseState, Lease, SiteState } from '../../core/model/state.ts';
import type { Summaries, SummaryKind } from '../../core/model/summaries.ts';

/** The one key of the `sites` and `rebuilds` tables. */
export const SITE_KEY = 'site';

export interface Versioned<Value> {
  value: Value;
  version: number;
}

export interface TableReader<Value> {
  get(site: string, key: string): Promise<Versioned<Value> | undefined>;
  all(site: string, keyPrefix?: string): AsyncIterable<Value>;
  /** It may lag the newest writes. In a table with due times, `by` leaves out what is due later. */
  needingAttention(site: string, by?: number): AsyncIterable<Value>;
}

/** Values by site and key, written only if nobody else has written since they were read. */
export interface Table<Value> extends TableReader<Value> {
  /** `version` is the one that was read, or 0 if there was none. False means that another write came first. */
  put(site: string, key: string, value: Value, version: number): Promise<boolean>;
}

export interface AuditQuery {
  /** Not needed for a state file, which holds one site. */
  site?: string;
  namespace?: string;
  name?: string;
  /** Of an incident or a digest. */
  id?: string;
  since?: number;
  /** Records from this time on are left out. */
  until?: number;
  actions?: string[];
}

/** Written like a `Table`, and kept for as long as audit records are. */
export interface SummaryStore {
  get<Kind extends SummaryKind>(
    site: string,
    kind: Kind,
    key: string,
  ): Promise<Versioned<Summaries[Kind]> | undefined>;
  put<Kind extends SummaryKind>(
    site: string,
    kind: Kind,
    key: string,
    value: Summaries[Kind],
    version: number,
  ): Promise<boolean>;
  /** In the order of their keys. It needs no more rights than reading the trail, and may lag the newest writes. */
  list<Kind extends SummaryKind>(site: string, kind: Kind, keyPrefix?: string): Promise<Summaries[Kind][]>;
}

export interface AuditTrail {
  has(site: string, id: string): Promise<boolean>;
  /** False if a record with this id is already there. */
  append(record: AuditRecord): Promise<boolean>;
  /** Oldest first. */
  query(query: AuditQuery): Promise<AuditRecord[]>;
  summaries: SummaryStore;
}

export interface Store {
  /** By the database's UID. */
  databases: Table<DatabaseState>;
  /** By incident or digest, and receiver. */
  deliveries: Table<Delivery>;
  /** Keyed like `deliveries`. */
  timers: Table<Timer>;
  /** By digest, receiver and incident. */
  members: Table<Member>;
  /** By receiver. */
  storms: Table<Storm>;
  /** By receiver. */
  receivers: Table<ReceiverStatus>;
  sites: Table<SiteState>;
  /** One for each site. */
  rebuilds: Table<SiteRebuilds>;
  /** By target. Intents to write conditions are here too. */
  leases: Table<Lease>;
  audit: AuditTrail;
}

/** What `history`, `incidents` and `report` read. */
export interface Records {
  databases: TableReader<DatabaseState>;
  sites: TableReader<SiteState>;
  audit: Pick<AuditTrail, 'query' | 'summaries'>;
}
