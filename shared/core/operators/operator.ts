// All that differs between operators. Each is a folder beside this file, and a line in registry.ts.
import type * as z from 'zod';
import type { ApiResource, PartKind } from '../model/kinds.ts';
import type { Claim, Metadata, RawObject } from '../model/objects.ts';
import type { Part, Parts, DatabaseObjects, Snapshot } from '../model/snapshot.ts';
import type { Conventions, DatabaseFacts } from '../diagnosis/database.ts';
import type { Rule } from '../diagnosis/rule.ts';
import type { OperatorLogFormat } from '../logs/operator.ts';
import type { Scraping } from '../scrapes/target.ts';

export type Labels = Record<string, string>;

/** An operator's section of the configuration. */
export interface OperatorConfig {
  enabled: boolean;
  operatorLabels?: Labels;
}

/** What an object's labels must be, besides naming a database. */
export interface Selector {
  required: Labels;
  /** A label that it has, with any value. */
  present?: string;
  /** A label that it lacks. */
  excluded?: string;
}

/** How an operator's objects are told from all others. Its own selector is that of the instances' objects. */
export interface Labelling extends Selector {
  /** The label that names an object's database. */
  name: string;
  /** The parts that are labelled otherwise, such as the pods of a pooler. */
  parts?: Partial<Record<Part, Selector>>;
  /** Each usual name of a label, with the name that this site gives it. */
  renamed?: Labels;
  /** The operator's own pods have one of these sets. Each set costs a watch. */
  operatorPods: Labels[];
  /** The same for its Deployment, if that is labelled otherwise. */
  operatorDeployments?: Labels[];
}

/** `kubectl cnpg report` and Go clients save objects without their kind, which their spec must then tell. */
type LooksLike = (has: (specField: string) => boolean) => boolean;

/** A kind that the operator defines, which names its database in `spec.cluster.name` or carries its label. */
export interface OwnPart extends PartKind {
  schema: z.ZodType<{ metadata: Metadata }>;
  looksLike: LooksLike;
  /** The few that matter, where a database can have hundreds. */
  select?(objects: { metadata: Metadata }[]): { metadata: Metadata }[];
}

/** Each method is given only its own operator's objects. */
export interface Operator<Own extends Snapshot = Snapshot, Config extends OperatorConfig = OperatorConfig> {
  /** In the configuration, events and JSON output. */
  name: string;
  title: string;
  resource: ApiResource & {
    /** Tells it from other projects' kinds of the same name, in messages. */
    noun: string;
    schema: z.ZodType<Own['resource']>;
    looksLike: LooksLike;
  };
  /** Kubernetes' kinds that its databases have, besides pods and claims. */
  parts: (keyof Parts)[];
  ownParts?: Record<Part, OwnPart>;
  /** The labels and annotations that it reads. All others are dropped, since they can hold anything. */
  keys: { labels: string[]; podAnnotations?: string[]; claimAnnotations?: string[] };
  /** What an instance reports of itself on its pod, which a snapshot keeps under `field`. */
  podStatus?: { field: string; schema: z.ZodType; read(pod: RawObject): unknown };
  /** Absent if its instances tell nothing without a login. */
  scraping?: Scraping<Own>;
  /** Its keys in the configuration, besides those of `OperatorConfig`. */
  config?: z.ZodRawShape;
  /** Its resource's status can hold pgwhy's conditions. */
  holdsConditions: boolean;
  /** It tells of trouble in Normal Events on the resource too. */
  reportsInNormalEvents: boolean;
  ownLog: OperatorLogFormat & {
    /** Matches its pods' names, by which their saved logs are found. */
    podName: RegExp;
  };
  conventions: Conventions;
  /** Run beside the general ones. */
  rules: Rule<Own>[];
  labelling(config: Config): Labelling;
  /** Changes when someone scales, stops or resumes the database. */
  instructions(objects: DatabaseObjects<Own>): string;
  phaseOf(objects: DatabaseObjects<Own>): string;
  /** The pods that its claims, status or spec imply. Any one of those may be unread or behind. */
  instanceNames(resource: Own['resource'], claims: Claim[]): string[];
  /** A quick guess, by which to choose what to look at first. */
  seemsDown(objects: Pick<Own, 'resource' | 'pods'>): boolean;
  /** Whether the objects show that a part which was not collected is empty. */
  showsNone(part: Part, objects: DatabaseObjects<Own>): boolean;
  /** Cuts the resource down when nothing else makes a snapshot fit the bus. */
  shrink?(resource: Own['resource']): Own['resource'];
  model(snapshot: Own): DatabaseFacts;
}
