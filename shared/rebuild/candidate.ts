// An instance as the guards see it.
import type { CnpgCluster } from '../contracts/cnpg.ts';
import type { Cause } from '../contracts/diagnosis.ts';
import type { Claim } from '../contracts/objects.ts';
import type { SnapshotOf } from '../contracts/snapshot.ts';
import { suspect, type Grace } from '../diagnosis/suspect.ts';
import type { Charge } from '../diagnosis/suspicion.ts';
import { cnpg } from '../operators/cnpg/adapter.ts';
import type { Database, Instance } from '../operators/model.ts';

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

export interface Situation {
  database: Database;
  cluster: CnpgCluster;
  charges: Charge[];
  settings: RemediationSettings;
}

export interface Candidate extends Situation {
  instance: Instance;
  /** What is wrong with it. */
  charge?: Charge;
  /** Since when, across its pods. */
  brokenSince: number;
  /** The time of a promotion that an earlier pod of it is known to have followed. */
  followedPromotion?: number;
  /** A person has accepted the loss of commits that only it holds. */
  discardsCommits?: boolean;
}

/** What a fresh copy can mend. */
const MENDABLE: Cause[] = ['DataDirectoryDamaged', 'WALUnavailable', 'TimelineDiverged', 'NodeLost'];

export function isMendable(charge: Charge | undefined): boolean {
  return charge !== undefined && MENDABLE.includes(charge.cause);
}

export function situationOf(
  snapshot: SnapshotOf<'cnpg'>,
  { grace, remediation }: RebuildSettings,
): Situation {
  const database = cnpg.model(snapshot);
  return { database, cluster: snapshot.resource, charges: suspect(database, grace), settings: remediation };
}

export function candidatesIn(situation: Situation): Candidate[] {
  return situation.database.instances.map((instance) => {
    const charge = situation.charges.find((each) => each.instance === instance);
    return { ...situation, instance, charge, brokenSince: charge?.since ?? Infinity };
  });
}

export function dataClaimOf({ name, claims }: Instance): Claim | undefined {
  return claims.find(({ metadata }) => metadata.name === name);
}

export function logLinesOf({ database, instance }: Candidate): string[] {
  return database.snapshot.logs.flatMap(({ pod, lines }) => (pod === instance.name ? lines : []));
}
