import { containersOf, createdAt, isReady, lastActiveAt, unreadySince } from '../../model/pods.ts';
import type { Instance, MissingObject } from '../../diagnosis/database.ts';
import { HOUR, instant, latest, MINUTE } from '../../text/time.ts';
import {
  isLeaderRole,
  isPreparingData,
  isStarting,
  memberRole,
  rolelessStatus,
  type PatroniPod,
} from '../patroni/member.ts';
import type { ZalandoSnapshot } from './schemas.ts';
import { lastStepAt } from './steps.ts';

/** Without Patroni's own word, a replica on a volume this young is taken to be still copying. */
const FIRST_COPY = 6 * HOUR;
/** Well past the 30 seconds for which a leader lock usually lasts. */
const LEADER_RESTART = 2 * MINUTE;

export const CONTAINER = 'postgres';

/** Under the site's own name for it, too: the forwarder renames that. */
export const ROLE_LABEL = 'spilo-role';

export function roleOf(pod: PatroniPod): string | undefined {
  return memberRole(pod, ROLE_LABEL);
}

export function isLeader(pod: PatroniPod): boolean {
  return isLeaderRole(roleOf(pod));
}

export function instancePods({ resource, pods }: Pick<ZalandoSnapshot, 'resource' | 'pods'>): PatroniPod[] {
  return pods.filter(({ metadata }) => metadata.name.replace(/-\d+$/, '') === resource.metadata.name);
}

/** The StatefulSet's instances that have a pod, and the next one if its turn has come. */
export function findInstances(snapshot: ZalandoSnapshot, wanted: number, hasServed: boolean): Instance[] {
  const pods = instancePods(snapshot);
  const leader = leaderOf(pods, snapshot);
  const nameAt = (ordinal: number): string => `${snapshot.resource.metadata.name}-${ordinal}`;
  const names = pods.map(({ metadata }) => metadata.name);
  let next = 0;
  while (names.includes(nameAt(next))) next++;
  const isTurnOfNext = next < wanted && !snapshot.unread.pods && pods.slice(0, next).every(isReady);

  // Of instances with the same trouble, the last leader's is told first.
  const order = (name: string): number => Number(name !== pods.find(isLabelledLeader)?.metadata.name);
  const all = [...names, ...(isTurnOfNext ? [nameAt(next)] : [])].sort();

  return all
    .sort((a, b) => (leader ? 0 : order(a) - order(b)))
    .map((name) => {
      const pod = pods.find(({ metadata }) => metadata.name === name);
      const claims = snapshot.claims.filter(({ metadata }) => metadata.name.endsWith(`-${name}`));
      const isRoleless = pod !== undefined && isReady(pod) && !roleOf(pod);
      const isYoung =
        claims.length > 0 &&
        claims.every((claim) => instant(snapshot.observedAt) - createdAt(claim) < FIRST_COPY);

      const isUp = pod !== undefined && containersOf(pod).some((container) => container.state?.running);
      const preparing =
        isUp &&
        !roleOf(pod) &&
        (isPreparingData(pod) ?? (isYoung && (leader ? hasServed : Boolean(snapshot.resource.spec.clone))));
      return {
        name,
        // Without a leader, each instance's trouble may be why.
        isPrimary: leader ? pod === leader : hasServed || name === nameAt(0),
        ready: isReady(pod) && !isRoleless,
        roleless: isRoleless
          ? {
              since: Math.max(lastActiveAt(pod), rolesChangedAt(snapshot), lastStepAt(snapshot)),
              status: rolelessStatus(pod),
            }
          : undefined,
        replaying: pod && isStarting(pod),
        preparing,
        fenced: false,
        isNew:
          !hasServed ||
          preparing ||
          (!snapshot.unread.claims && !claims.some(({ status }) => status.phase === 'Bound') && !isUp),
        pod,
        claims,
        unfinishedClaims: [],
        awaited: pod ? [] : awaitedBy(name, snapshot),
      };
    });
}

const isLabelledLeader = ({ metadata }: PatroniPod): boolean => isLeaderRole(metadata.labels?.[ROLE_LABEL]);

/** A pod that has died keeps its label until Patroni runs in it again, so the label counts only through a restart. */
function leaderOf(pods: PatroniPod[], snapshot: ZalandoSnapshot): PatroniPod | undefined {
  const [serving] = pods
    .filter((pod) => isLeader(pod) && isReady(pod))
    .sort((a, b) => (b.patroni?.timeline ?? 0) - (a.patroni?.timeline ?? 0));
  const stoppedAt = (pod: PatroniPod): number =>
    isReady(pod) ? Math.max(lastActiveAt(pod), rolesChangedAt(snapshot)) : unreadySince(pod);
  const isRestarting = (pod: PatroniPod): boolean =>
    Boolean(pod.metadata.deletionTimestamp) || instant(snapshot.observedAt) - stoppedAt(pod) < LEADER_RESTART;
  return serving ?? pods.filter(isLabelledLeader).find(isRestarting);
}

/** A label's change leaves no timestamp, so a watcher that has just begun must allow that it was a moment ago. */
export function rolesChangedAt({ witnessed, pods }: ZalandoSnapshot): number {
  return (
    latest(witnessed.phaseChangedAt ?? witnessed.movedAt) ||
    latest(...pods.map(({ patroni }) => patroni?.changedAt))
  );
}

function awaitedBy(
  name: string,
  { statefulSets, claims, unread, resource }: ZalandoSnapshot,
): MissingObject[] {
  const [statefulSet] = statefulSets;
  if (!statefulSet) return unread.statefulSets ? [] : [{ kind: 'StatefulSet', name: resource.metadata.name }];
  const missing = (statefulSet.spec.volumeClaimTemplates ?? [])
    .map(({ metadata, spec }): MissingObject => ({
      kind: 'PersistentVolumeClaim',
      name: `${metadata.name}-${name}`,
      spec,
    }))
    .filter((claim) => !unread.claims && !claims.some(({ metadata }) => metadata.name === claim.name));
  return [...missing, { kind: 'Pod', name, spec: statefulSet.spec.template.spec }];
}
