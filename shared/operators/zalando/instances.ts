import type { Pod } from '../../contracts/objects.ts';
import type { SnapshotOf } from '../../contracts/snapshot.ts';
import { containersOf, createdAt, isReady, lastActiveAt } from '../../snapshot/pods.ts';
import { HOUR, instant, latest } from '../../text/time.ts';
import type { Awaited, Instance } from '../model.ts';
import { lastStepAt } from './steps.ts';

const LEADER = /^(?:master|primary|standby[_-]leader)$/;
const PREPARING = /^(?:creating replica|initializing new cluster|running custom bootstrap script)$/;
/** Without Patroni's own word, a replica on a volume this young is taken to be still copying. */
const FIRST_COPY = 6 * HOUR;

/** Patroni labels a pod only while PostgreSQL runs in it. Its annotation speaks for a label that is named otherwise. */
export function roleOf({ metadata, patroni }: Pod): string | undefined {
  return metadata.labels?.['spilo-role'] || (patroni?.state === 'running' && patroni.role) || undefined;
}

export function isLeader(pod: Pod): boolean {
  return LEADER.test(roleOf(pod) ?? '');
}

export function instancePods({ resource, pods }: Pick<SnapshotOf<'zalando'>, 'resource' | 'pods'>): Pod[] {
  return pods.filter(({ metadata }) => metadata.name.replace(/-\d+$/, '') === resource.metadata.name);
}

/** The StatefulSet's instances that have a pod, and the next one if its turn has come. */
export function findInstances(
  snapshot: SnapshotOf<'zalando'>,
  wanted: number,
  hasServed: boolean,
): Instance[] {
  const pods = instancePods(snapshot);
  const leaders = pods.filter(isLeader);
  // A pod that has died keeps its label until Patroni runs in it again.
  const leader = leaders.find(isReady) ?? leaders[0];
  const nameAt = (ordinal: number): string => `${snapshot.resource.metadata.name}-${ordinal}`;
  const names = pods.map(({ metadata }) => metadata.name);
  let next = 0;
  while (names.includes(nameAt(next))) next++;
  const isTurnOfNext = next < wanted && !snapshot.unread.pods && pods.slice(0, next).every(isReady);

  return [...names, ...(isTurnOfNext ? [nameAt(next)] : [])].sort().map((name) => {
    const pod = pods.find(({ metadata }) => metadata.name === name);
    const claims = snapshot.claims.filter(({ metadata }) => metadata.name.endsWith(`-${name}`));
    const isRoleless = pod !== undefined && isReady(pod) && !roleOf(pod);
    const isYoung =
      claims.length > 0 &&
      claims.every((claim) => instant(snapshot.observedAt) - createdAt(claim) < FIRST_COPY);
    const state = pod?.patroni?.state;
    const isUp = pod !== undefined && containersOf(pod).some((container) => container.state?.running);
    const preparing =
      isUp &&
      !roleOf(pod) &&
      (state
        ? PREPARING.test(state)
        : isYoung && (leader ? hasServed : Boolean(snapshot.resource.spec.clone)));
    return {
      name,
      // Without a leader, each instance's trouble may be why.
      isPrimary: leader ? pod === leader : hasServed || name === nameAt(0),
      ready: isReady(pod) && !isRoleless,
      rolelessSince: isRoleless
        ? Math.max(lastActiveAt(pod), rolesChangedAt(snapshot), lastStepAt(snapshot))
        : undefined,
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

/** A label's change leaves no timestamp, so a watcher that has just begun must allow that it was a moment ago. */
export function rolesChangedAt({ witnessed }: SnapshotOf<'zalando'>): number {
  return latest(witnessed.phaseChangedAt ?? witnessed.movedAt);
}

function awaitedBy(
  name: string,
  { statefulSets, claims, unread, resource }: SnapshotOf<'zalando'>,
): Awaited[] {
  const [statefulSet] = statefulSets;
  if (!statefulSet) return unread.statefulSets ? [] : [{ kind: 'StatefulSet', name: resource.metadata.name }];
  const missing = (statefulSet.spec.volumeClaimTemplates ?? [])
    .map(({ metadata, spec }): Awaited => ({
      kind: 'PersistentVolumeClaim',
      name: `${metadata.name}-${name}`,
      spec,
    }))
    .filter((claim) => !unread.claims && !claims.some(({ metadata }) => metadata.name === claim.name));
  return [...missing, { kind: 'Pod', name, spec: statefulSet.spec.template.spec }];
}
