// A rollout whose new pod is refused. The operator goes on at its next sync, finds no replica, and deletes the leader.
import type { Fix } from '../../../model/diagnosis.ts';
import type { Pod, PodSpec } from '../../../model/objects.ts';
import type { Database } from '../../../diagnosis/database.ts';
import { formatQuantity, parseQuantity } from '../../../diagnosis/quota/quantity.ts';
import { appliesTo } from '../../../diagnosis/quota/scopes.ts';
import { usageOf } from '../../../diagnosis/quota/usage.ts';
import type { InstanceRule } from '../../../diagnosis/rule.ts';
import { podRefused, quotaTooSmall } from '../../../diagnosis/rules/refused.ts';
import { patchCommand } from '../../../diagnosis/wording.ts';

/** The operator's mark on each pod that it is going to replace. */
export const ROLLOUT_MARK = 'zalando-postgres-operator-rolling-update-required';

function isToBeReplaced({ metadata }: Pod, { statefulSet }: Database): boolean {
  const [revision, wanted] = [
    metadata.labels?.['controller-revision-hash'],
    statefulSet?.status.updateRevision,
  ];
  return (
    metadata.annotations?.[ROLLOUT_MARK] === 'true' || Boolean(revision && wanted && revision !== wanted)
  );
}

export const rolloutRefused: InstanceRule = (instance, database) => {
  const pods = database.instances.flatMap(({ pod }) => pod ?? []);
  const outdated = pods.filter((pod) => isToBeReplaced(pod, database));
  const template = database.statefulSet?.spec.template.spec;
  if (instance.pod || !template || outdated.length === 0) return undefined;
  const refusal = podRefused(instance, database) ?? quotaTooSmall(instance, database);
  if (!refusal) return undefined;
  const leader = database.instances.find(({ isPrimary, pod }) => isPrimary && pod && outdated.includes(pod));
  const room =
    refusal.cause === 'QuotaExceeded'
      ? roomForAll(template, outdated, database.wanted - pods.length, database)
      : [];
  return {
    ...refusal,
    what: `${refusal.what}${leader ? `. The rollout replaces the leader, ${leader.name}, all the same, and that takes the database down` : ''}`,
    fix: room.length > 0 ? room : refusal.fix,
  };
};

/** The quotas as they must be once every pod has the new size. */
function roomForAll(spec: PodSpec, outdated: Pod[], missing: number, database: Database): Fix[] {
  const pod = { kind: 'Pod', name: database.name, spec } as const;
  const freed = outdated.map((old) => usageOf({ ...pod, spec: old.spec }));
  return database.snapshot.quotas.flatMap((quota) => {
    const hard = [...(appliesTo(quota, pod) ? usageOf(pod) : [])].flatMap(
      ([resource, each]): [string, string][] => {
        const [limit, used] = [quota.status.hard, quota.status.used].map((all) =>
          parseQuantity(all?.[resource]),
        );
        if (limit === undefined || used === undefined) return [];
        const growth = freed.map((old) => each - (old.get(resource) ?? 0n)).filter((more) => more > 0n);
        const needed = growth.reduce((sum, more) => sum + more, used + each * BigInt(missing));
        return needed > limit ? [[resource, formatQuantity(resource, needed)]] : [];
      },
    );
    if (hard.length === 0) return [];
    const { name } = quota.metadata;
    return {
      text: `Raise ${hard.map(([resource, amount]) => `${resource} to ${amount}`).join(' and ')} in ${name}, which all ${database.wanted} instances need at the new size, or undo the change to the spec.`,
      command: patchCommand(database, 'resourcequota', name, { spec: { hard: Object.fromEntries(hard) } }),
      risk: 'change',
    };
  });
}
