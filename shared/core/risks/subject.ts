// The one model of a database that risks see, and what each operator supplies to make it.
import type { Evidence, Fix } from '../model/diagnosis.ts';
import type { RawObject } from '../model/objects.ts';
import { held, type Inventory, type Origin } from './inventory.ts';
import type { Claim, ClaimSpec, Kind, Named, Pod, PodSpec, Strings } from './objects.ts';
import type { FieldPath, Level, Risk, Unchecked } from './risk.ts';

/** A place in an object store. Two with the same `key` are the same place. */
export interface Archive {
  key: string;
  shown: string;
  path: FieldPath;
}

export interface Volume {
  claimName(instance: string): string;
  spec: ClaimSpec & Record<string, unknown>;
  /** Where the spec describes it. */
  path: FieldPath;
  classField: string;
  holdsWal?: boolean;
}

/** What a database's resource asks for, in the same terms for every operator. */
export interface Design {
  instances: number;
  /** The field of the spec that holds `instances`. */
  instancesField: string;
  /** It is meant to have no pod for now. */
  isStopped: boolean;
  /** PostgreSQL's major version, if the resource tells. */
  major?: number;
  /** Its image is the operator's own, and no fork with parameters of its own. */
  isStockImage: boolean;
  parameters: Strings;
  hba: { rules: string[]; path: FieldPath };
  /** Memory and huge pages. */
  limits: Strings;
  /** `shared_buffers` when the spec is silent, in bytes. */
  sharedBuffers: number;
  volumes: Volume[];
  placement: Pick<PodSpec, 'nodeSelector' | 'affinity'> & {
    path: FieldPath;
    /** Gives the steps that put its instances on different nodes, or in different zones. */
    spread(subject: Subject, topologyKey: string): Fix[];
    /** Nothing keeps its instances apart. */
    isUnspread?: boolean;
    /** The label of nodes by which its instances must differ. */
    apartBy?: string;
  };
  /** Set if commits wait while fewer than `needed` standbys are connected. `outside` are not its own instances. */
  sync?: {
    needed: number;
    outside: number;
    path: FieldPath;
    relax: object;
    /** At most so many of its own standbys are listed at a time. */
    cap?: { most: number; lift: object };
  };
  /** Set if it has slots that outlive their consumer. `why` completes "…, because". */
  slots?: { why: string; path: FieldPath };
  /** The archive that it writes to, and the one that it is restored from. */
  archive?: Archive & { move(subject: Subject): Fix };
  source?: Archive & { isDeliberate?: boolean };
}

export interface Manifest extends RawObject {
  apiVersion: string;
  kind: string;
  metadata: { name: string; labels?: Strings; annotations?: Strings };
  spec: object;
}

export interface PodManifest extends Manifest {
  spec: PodSpec & Record<string, unknown>;
}

/** What the operator creates for a database. */
export interface Workload {
  /** The instances that it should have, given those that it has. */
  names(existing: string[]): string[];
  pod(instance: string): PodManifest;
  /** The Job that fills a new instance's volume. */
  job?(instance: string, isFirst: boolean): { job: Manifest; pod: PodManifest };
  statefulSet?: Manifest;
  claimLabels: Strings;
  /** The ServiceAccount that the operator creates, and that a dry run may therefore not find. */
  ownAccount?: string;
  /** An image in its pods is a guess. */
  guessesImage: boolean;
  /** Why its pods may differ from these in any way. */
  doubt?: string;
  /** The fields whose change replaces every pod, with their defaults filled in. */
  podFields: Record<string, unknown>;
  /** Parameters that the operator writes into the spec if they are missing. */
  defaultParameters?: Strings;
  /** How the primary takes a new pod, and a parameter that needs a restart. */
  switchesOver: { forPod: boolean; forParameter: boolean };
  /** Has the operator switch over in place of restarting the primary. */
  preferSwitchover?: object;
  /** What else to know of how an edit is rolled out. */
  rolloutNote?: string;
  /** A new major version stops every instance. */
  upgradesOffline: boolean;
}

/** The labels by which this site tells a database's objects. */
export interface Labels {
  name: string;
  required: Strings;
  renamed?: Strings;
  operatorPods: Strings[];
}

/** Each method is given only its own operator's objects. */
export interface RiskAdapter<Own extends Named = Named> {
  operator: string;
  kind: Kind<Own>;
  /** What `design` and `backupRisks` read besides. Those in `everywhere` matter in other namespaces too. */
  kinds: { nearby: Kind[]; everywhere: Kind[] };
  /** Whether a stored field of the spec outlasts an edit that omits it, as those do that the operator fills in. */
  keeps(field: string, edited: Record<string, unknown>): boolean;
  /** A complete spec has these fields, and a patch for Kustomize seldom has them all. */
  essential: string[];
  /** The operator gives PostgreSQL no number, boolean or choice that it would refuse. Completes a sentence. */
  dropsInvalid?: string;
  /** On a cordon, the operator moves a lone primary itself, whatever its budget. */
  movesLonePrimary: boolean;
  design(resource: Own, inventory: Inventory): Design;
  workload(resource: Own, subject: Subject<Own>): Workload;
  isInstance(pod: Pod, labels: Labels): boolean;
  isPrimary(pod: Pod, subject: Subject<Own>): boolean;
  /** NoBackup, BackupStale and ScheduleMisread. */
  backupRisks(subject: Subject<Own>): Risk[];
}

export interface Subject<Own extends Named = Named> {
  inventory: Inventory;
  labels: Labels;
  adapter: RiskAdapter<Own>;
  namespace: string;
  name: string;
  resource: Own;
  origin: Origin;
  design: Design;
  /** The resource as the API server has it. For a live database that is `resource`; a new one has none. */
  stored?: Own;
  /** Its instances' pods that have not ended. */
  pods: Pod[];
  claims: Claim[];
  now: number;
  assumed: Set<string>;
  assume(text: string): void;
  unchecked: Unchecked[];
}

const designs = new WeakMap<Named, Design>();

export function designOf(adapter: RiskAdapter, resource: Named, inventory: Inventory): Design {
  return held(designs as Map<Named, Design>, resource, () => adapter.design(resource, inventory));
}

export interface Found {
  level: Level;
  summary: string;
  evidence: Evidence[];
  fix: Fix[];
  path: FieldPath;
}
