import type { Snapshot } from '../../model/snapshot.ts';
import { forDatabase, forEachInstance, type Rule } from '../../diagnosis/rule.ts';
import type { PatroniHost } from './host.ts';
import { leaderSteppedDown, noLeader, twoLeaders } from './leader.ts';
import { noSyncStandby, replicaFarBehind, replicaLost, sourceLost } from './replication.ts';

export function patroniRules<Own extends Snapshot>(host: PatroniHost<Own>): Rule<Own>[] {
  return [
    forEachInstance('member state', replicaLost(host)),
    forEachInstance('member state', sourceLost(host)),
    forEachInstance('WAL position', replicaFarBehind),
    forDatabase('two primaries', twoLeaders(host)),
    forDatabase('leader election', noLeader(host)),
    forDatabase('leader election', leaderSteppedDown(host)),
    forDatabase('member roles', noSyncStandby(host)),
  ];
}
