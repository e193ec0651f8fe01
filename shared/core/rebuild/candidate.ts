// An instance as the guards see it.
import { CAUSES } from '../model/causes.ts';
import type { Claim } from '../model/objects.ts';
import type { Position } from '../model/scrapes.ts';
import type { Database, Instance } from '../diagnosis/database.ts';
import type { Candidate } from '../diagnosis/rule.ts';
import type { Grace } from '../diagnosis/run-rules.ts';
import type { CnpgCluster, CnpgSnapshot } from '../operators/cnpg/schemas.ts';
import { candidatesOf, databaseOf } from '../operators/operators.ts';

export interface RemediationSettings {
  mode: 'suggest' | 'request' | 'auto';
  after: number;
  primaryStableFor: number;
  actWithin: number;
  coolDown: number;
  budget: { perDatabase: number; perSite: number; window: number };
}

export interface RebuildSettings {
  grace: Grace;
  remediation: RemediationSettings;
}

export interface RebuildContext {
  database: Database;
  cluster: CnpgCluster;
  troubles: Candidate[];
  settings: RemediationSettings;
}

export interface RebuildCandidate extends RebuildContext {
  instance: Instance;
  /** What is wrong with it. */
  trouble?: Candidate;
  /** Since when, across its pods. */
  brokenSince: number;
  /** The time of a promotion that an earlier pod of it is known to have followed. */
  followedPromotion?: number;
  /** A person has accepted the loss of commits that only it holds. */
  discardsCommits?: boolean;
}

export function isMendable(trouble: Candidate | undefined): boolean {
  return Boolean(trouble && CAUSES[trouble.cause].mendedByRebuild);
}

export function contextOf(snapshot: CnpgSnapshot, { grace, remediation }: RebuildSettings): RebuildContext {
  const database = databaseOf(snapshot);
  return {
    database,
    cluster: snapshot.resource,
    troubles: candidatesOf(database, grace),
    settings: remediation,
  };
}

export function candidatesIn(context: RebuildContext): RebuildCandidate[] {
  return context.database.instances.map((instance) => {
    const trouble = context.troubles.find((each) => each.instance === instance);
    return { ...context, instance, trouble, brokenSince: trouble?.since ?? Infinity };
  });
}

export function dataClaimOf({ name, claims }: Instance): Claim | undefined {
  return claims.find(({ metadata }) => metadata.name === name);
}

/** Where they could be read. */
export function positionsOf({ database, instance, cluster }: RebuildCandidate): {
  own?: Position;
  primary?: Position;
} {
  const { positions = {} } = database.snapshot.scrapes ?? {};
  return { own: positions[instance.name], primary: positions[cluster.status.currentPrimary ?? ''] };
}

export function logLinesOf({ database, instance }: RebuildCandidate): string[] {
  return database.snapshot.logs.flatMap(({ pod, lines }) => (pod === instance.name ? lines : []));
}
