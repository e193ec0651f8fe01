// The hard limits that let all of a database's instances be created, and not only the next.
import { hasEnded } from '../../model/pods.ts';
import type { Database, Instance, MissingObject } from '../database.ts';
import { parseQuantity } from './quantity.ts';
import { appliesTo } from './scopes.ts';
import type { Shortfall } from './shortfall.ts';
import { usageOf, type Usage } from './usage.ts';

const OF_CLAIMS = /persistentvolumeclaims$|requests\.storage$/;

/** Each object still to come. The instances that do not exist yet are taken to be like `instance`. */
function objectsToCome(instance: Instance, { instances, wanted, statefulSet }: Database): MissingObject[] {
  const { name, claims, setup, awaited } = instance;
  const awaitedOf = (kind: string, of: Instance[]): MissingObject[] =>
    of.flatMap((each) => each.awaited.filter((object) => object.kind === kind));
  const times = (count: number, objects: MissingObject[]): MissingObject[] =>
    Array.from({ length: Math.min(count, 100) }, () => objects).flat();
  const spec =
    setup?.job.spec.template.spec ??
    statefulSet?.spec.template.spec ??
    instances.find(({ pod }) => pod)?.pod?.spec;
  const [pod = spec && { kind: 'Pod', name, spec }] = awaitedOf('Pod', [instance]);
  const withPod = instances.filter(
    (each) => each.pod ?? each.setup?.attempts.some((attempt) => !hasEnded(attempt)),
  );
  const ownClaims = [
    ...claims.map((claim): MissingObject => ({ kind: 'PersistentVolumeClaim', name, spec: claim.spec })),
    ...awaitedOf('PersistentVolumeClaim', [instance]),
  ];
  const usesJobs = setup ?? awaited.find(({ kind }) => kind === 'Job');
  return [
    ...times(wanted - withPod.length, pod ? [pod] : []),
    ...['PersistentVolumeClaim', 'Job', 'StatefulSet'].flatMap((kind) => awaitedOf(kind, instances)),
    ...times(wanted - instances.length, [
      ...ownClaims,
      ...(usesJobs ? [{ kind: 'Job', name } as const] : []),
    ]),
  ];
}

/** Only the limits of this quota that are too low. */
export function limitsNeeded(
  name: string,
  shortfalls: Shortfall[],
  instance: Instance,
  database: Database,
): Usage {
  const quota = database.snapshot.quotas.find(({ metadata }) => metadata.name === name);
  const objects = objectsToCome(instance, database).filter((object) => !quota || appliesTo(quota, object));
  const demand: Usage = new Map();
  for (const [resource, amount] of objects.flatMap((object) => [...usageOf(object)]))
    demand.set(resource, (demand.get(resource) ?? 0n) + amount);
  // A Job's pod counts here even when it has ended, and the Jobs stay until the last instance is ready.
  const jobs =
    objects.filter(({ kind }) => kind === 'Job').length + (instance.setup?.state === 'unfinished' ? 1 : 0);
  demand.set('count/pods', (demand.get('count/pods') ?? 0n) + BigInt(jobs) * 1000n);

  const needed: Usage = new Map();
  // A refusal also counts the sidecars that are injected into a pod.
  const pods = BigInt(Math.max(1, objects.filter(({ kind }) => kind === 'Pod').length));
  for (const { resource, requested, used } of shortfalls.filter((each) => each.quota === name)) {
    const quoted = OF_CLAIMS.test(resource) || resource.startsWith('count/') ? requested : requested * pods;
    const counted = demand.get(resource) ?? 0n;
    needed.set(resource, used + (quoted > counted ? quoted : counted));
  }
  for (const [resource, amount] of demand) {
    const [limit, used] = [quota?.status.hard, quota?.status.used].map((list) =>
      parseQuantity(list?.[resource]),
    );
    if (
      limit !== undefined &&
      used !== undefined &&
      amount > 0n &&
      used + amount > limit &&
      !needed.has(resource)
    )
      needed.set(resource, used + amount);
  }
  return needed;
}
