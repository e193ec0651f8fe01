// The little that a scrape needs to know of a database. A forwarder keeps it, so that a scrape touches no object.
import type { Claim, Pod } from '../model/objects.ts';
import type { Scrapes } from '../model/scrapes.ts';
import type { Snapshot } from '../model/snapshot.ts';
import type { Database, Instance } from '../diagnosis/database.ts';
import { parseQuantity } from '../diagnosis/quota/quantity.ts';
import type { Sample } from './sample.ts';
import { thresholdsFor, type Thresholds } from './thresholds.ts';

export type ReplyKind = 'metrics' | 'status';

export interface Endpoint {
  port: number;
  path: string;
  isTls: boolean;
}

export interface ReplyFormat {
  /** Throws if the reply tells nothing. */
  parse(body: string): Sample;
  /** What `parse` reads of it and no more, redacted. */
  redact(body: string): string;
}

/** What the spec asks of PostgreSQL. */
export interface Expectations {
  /** Where the instance does not tell how many standbys a commit waits for. */
  syncStandbys: number;
  /** The operator sets that number by the replicas that are ready, so only the instance knows it. */
  isSyncAdaptive?: boolean;
  /** The spec sets max_slot_wal_keep_size. */
  limitsSlots?: boolean;
  /** The names of those that are not among its instances. */
  outsideStandbys: string[];
  /** Its replicas are still being made, and no client depends on it yet. */
  isNew: boolean;
  applyDelay: number;
  /** It is a replica cluster with no archive to follow. */
  mustStream: boolean;
}

/** How an operator's instances are scraped. */
export interface Scraping<Own extends Snapshot = Snapshot> {
  formats: Partial<Record<ReplyKind, ReplyFormat>>;
  endpointsOf(pod: Pod, snapshot: Own): Partial<Record<ReplyKind, Endpoint>>;
  expectationsOf(database: Database<Own>): Expectations;
  /** The claims that hold the databases, the main one first, and any that holds only the WAL. */
  claimsOf?(instance: Instance): { data: Claim[]; wal?: Claim };
}

export interface ScrapedPod {
  name: string;
  ip?: string;
  endpoints: Partial<Record<ReplyKind, Endpoint>>;
}

export interface Volume {
  claim: string;
  capacity: number;
  /** The storage lets it grow past the claim's size. */
  isUnbounded: boolean;
}

export interface ScrapeTarget extends Expectations {
  namespace: string;
  /** Absent while none serves, and then nothing is scraped. */
  primary?: ScrapedPod;
  /** Those that are ready. */
  replicas: ScrapedPod[];
  instances: string[];
  isStandby: boolean;
  dataVolume?: Volume;
  walVolume?: Volume;
  thresholds: Thresholds;
  faults: Scrapes['unread'];
}

/** These make a folder on a shared file system, and set no quota on it. */
const IGNORES_SIZE = /local-path|host-?path|openebs\.io\/local|nfs|\befs\b/i;

/** Several claims count as one volume, since the databases' sizes do not say in which tablespace they lie. */
function volumeOf(claims: Claim[]): Volume | undefined {
  const sizes = claims.map(({ status }) => Number((parseQuantity(status.capacity?.storage) ?? 0n) / 1000n));
  if (!claims[0] || sizes.includes(0)) return undefined;
  return {
    claim: claims[0].metadata.name,
    capacity: sizes.reduce((sum, size) => sum + size),
    isUnbounded: claims.some(({ metadata }) =>
      IGNORES_SIZE.test(metadata.annotations?.['volume.kubernetes.io/storage-provisioner'] ?? ''),
    ),
  };
}

export function targetOf(database: Database, scraping: Scraping, configured: Thresholds): ScrapeTarget {
  const { namespace, instances, snapshot, isStandby, serving, switchover, pause, deleting } = database;
  const scraped = ({ name, pod, ready, fenced }: Instance): ScrapedPod[] =>
    pod && ready && !fenced
      ? [{ name, ip: pod.status.podIP ?? undefined, endpoints: scraping.endpointsOf(pod, snapshot) }]
      : [];
  const isSteady = serving && !switchover && !pause && !deleting;
  const primary = isSteady ? instances.find(({ isPrimary }) => isPrimary) : undefined;
  const claims = primary && scraping.claimsOf?.(primary);
  return {
    namespace,
    primary: primary && scraped(primary)[0],
    replicas: instances.filter(({ isPrimary }) => !isPrimary).flatMap(scraped),
    instances: instances.map(({ name }) => name),
    isStandby,
    dataVolume: volumeOf(claims?.data ?? []),
    walVolume: volumeOf(claims?.wal ? [claims.wal] : []),
    ...scraping.expectationsOf(database),
    ...thresholdsFor(database, configured),
  };
}

const UNITS: Partial<Record<string, number>> = { us: 1e-3, ms: 1, s: 1e3, min: 6e4, h: 36e5, d: 864e5 };

/** A delay as PostgreSQL or Go write it, such as `5min` or `1h30m0s`. A bare number is in milliseconds. */
export function parseDelay(text: string | null | undefined): number {
  return [...(text ?? '').matchAll(/([\d.]{1,20}) ?([a-z]{0,3})/g)].reduce(
    (sum, [, count, unit = '']) => sum + (Number(count) || 0) * (UNITS[unit === 'm' ? 'min' : unit] ?? 1),
    0,
  );
}
