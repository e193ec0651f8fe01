import { forDatabase, forEachInstance, type Rule } from '../rule.ts';
import { archivingFailing } from './archiving.ts';
import { certificateExpiring } from './certificates.ts';
import { connectionsExhausted } from './connections.ts';
import { crashing, killedAgainAndAgain } from './crashes.ts';
import { drainBlocked } from './drain.ts';
import { commitsHang, notFollowing } from './following.ts';
import { jobFailed, jobKeepsFailing, sidecarHoldsJob } from './jobs.ts';
import { switchoverStuck, transitionStuck } from './leadership.ts';
import { evicted, nodeLost } from './nodes.ts';
import { operatorError, operatorUnavailable, operatorWarns, storageLost } from './operator.ts';
import {
  claimUnbound,
  containerNotCreated,
  imageNotPulled,
  unschedulable,
  volumeNotMounted,
} from './pending.ts';
import { archiverFails, poolerCannotServe, reloadRefused, specNotApplied, writesFail } from './ready-logs.ts';
import { operatorRefused, podRefused, quotaTooSmall } from './refused.ts';
import { streamBroken } from './replication.ts';
import { startKilled } from './slow-start.ts';
import { resizeStuck } from './resize.ts';
import { runtimeRefuses } from './runtime.ts';
import { unexplained } from './unexplained.ts';
import { diskFilling, slotRetainsWal } from './volumes.ts';
import { wraparoundRisk } from './wraparound.ts';

/** The rules for every operator. Their order here means nothing: rank/stages.ts has the one that counts. */
export const GENERAL_RULES: Rule[] = [
  forEachInstance('failed Job', jobFailed),
  forEachInstance('refused pod', podRefused),
  forEachInstance('quota', quotaTooSmall),
  forEachInstance('refusal of the operator', operatorRefused),
  forEachInstance('lost node', nodeLost),
  forEachInstance('volume provisioning', claimUnbound),
  forEachInstance('scheduling', unschedulable),
  forEachInstance('container creation', containerNotCreated),
  forEachInstance('image pull', imageNotPulled),
  forEachInstance('volume mount', volumeNotMounted),
  forEachInstance('container runtime', runtimeRefuses),
  forEachInstance('retrying Job', jobKeepsFailing),
  forEachInstance('sidecar', sidecarHoldsJob),
  forEachInstance('eviction', evicted),
  forEachInstance('killed start', startKilled),
  forEachInstance('crash', crashing),
  forEachInstance('repeated kills', killedAgainAndAgain),
  forEachInstance('streaming', streamBroken),
  forEachInstance('WAL position', notFollowing),
  forEachInstance('unexplained', unexplained),
  forDatabase('lost storage', storageLost),
  forDatabase('operator error', operatorError),
  forDatabase('switchover', switchoverStuck),
  { ...forDatabase('transition', transitionStuck), whilePaused: true },
  forDatabase('operator availability', operatorUnavailable),
  forDatabase('operator warning', operatorWarns),
  forDatabase('archiving', archivingFailing),
  forDatabase('archiving', archiverFails),
  forDatabase('full disk', writesFail),
  forDatabase('connections', connectionsExhausted),
  forDatabase('commits', commitsHang),
  forDatabase('slots', slotRetainsWal),
  diskFilling,
  forDatabase('wraparound', wraparoundRisk),
  forDatabase('pooler logins', poolerCannotServe),
  forDatabase('refused reload', reloadRefused),
  forDatabase('applying the spec', specNotApplied),
  forDatabase('volume resize', resizeStuck),
  forDatabase('certificates', certificateExpiring),
  forDatabase('drain', drainBlocked),
];
