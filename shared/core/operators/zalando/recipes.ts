// The StatefulSet keeps trying by itself, so nothing resumes creation. An annotation would set off an update.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Instance, Recipes, SpecChange } from '../../diagnosis/database.ts';
import { formatQuantity, parseQuantity } from '../../diagnosis/quota/quantity.ts';
import { kubectl, patchCommand, patchSpec, testField } from '../../diagnosis/wording.ts';
import { patronictl } from '../patroni/patronictl.ts';
import { releaseCommits } from '../patroni/replication.ts';
import { restartInstance } from './restart.ts';
import { specOf } from './schemas.ts';
import { stepsFor } from './remedies.ts';

export const zalandoRecipes: Recipes = {
  fields: {
    user: 'spec.spiloRunAsUser and spec.spiloFSGroup',
    placement: 'spec.nodeAffinity and spec.tolerations',
    pullSecrets: "the pull secrets of the pods' ServiceAccount",
    podMetadata: 'spec.podAnnotations',
    plugins: 'spec.sidecars',
    archiveLocation: "bucket or prefix, as set in the pods' environment",
    restoreSource: 'location in spec.clone or spec.standby',
  },
  growVolume,
  patchFor,
  specified: (database) => ({
    resources: specOf(database).resources,
    image: specOf(database).dockerImage ?? undefined,
  }),
  stepsFor,
  restartInstance,
  replaceReplica,
  replaceClaims(instance, database) {
    const isEmpty =
      instance.claims.length > 0 && instance.claims.every(({ status }) => status.phase === 'Pending');
    const text = `Once the StatefulSet has the change, have the claim of ${instance.name} made anew. It never had a volume.`;
    const guards = instance.claims.map(({ metadata }) =>
      testField(database, `pvc ${metadata.name}`, '.status.phase', 'Pending'),
    );
    return isEmpty
      ? [{ text, command: deleteWithClaims(instance, database, guards), risk: 'destructive' }]
      : [];
  },
  switchOver: ({ name }, database) =>
    patronictl(database, `switchover ${database.name} --candidate ${name} --force`),
  releaseCommits: (_missing, database) =>
    releaseCommits(database, patchSpec(database, { patroni: { synchronous_mode_strict: false } })),
  scaleTo: (numberOfInstances) => ({ numberOfInstances }),
  operatorLog: 'kubectl -n default logs deployment/postgres-operator --tail=200',
};

function growVolume(database: Database, instance?: Instance): Fix[] {
  const claims = instance?.claims ?? [];
  const sizes = [
    specOf(database).volume?.size,
    ...claims.map(({ spec }) => spec.resources?.requests?.storage),
  ];
  const largest = sizes
    .map((each) => parseQuantity(each ?? undefined) ?? 0n)
    .reduce((a, b) => (a > b ? a : b));
  const size = largest > 0n ? formatQuantity('storage', 2n * largest) : '<SIZE>';
  return [
    {
      text: `Raise spec.volume.size to ${size}, and see whether archiving or a replication slot holds WAL back. Never delete WAL files by hand.`,
      command: patchSpec(database, { volume: { size } }),
      risk: 'change',
    },
    ...claims.map(({ metadata }): Fix => ({
      text: 'Ask the same of the claim: the operator passes no size on while it waits for a pod, or where storage_resize_mode is off.',
      command: patchCommand(database, 'pvc', metadata.name, {
        spec: { resources: { requests: { storage: size } } },
      }),
      risk: 'change',
    })),
  ];
}

function patchFor(change: SpecChange, database: Database): object | undefined {
  const { resources, parameters, image, priorityClass, nodeSelector, tolerate, storageClass, ...rest } =
    change;
  // A merge patch would replace the whole list.
  if (Object.keys(rest).length > 0 || (tolerate && specOf(database).tolerations?.length)) return undefined;
  const matchExpressions = Object.entries(nodeSelector ?? {}).map(([key, value]) => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return {
    resources,
    postgresql: parameters && { parameters },
    dockerImage: image,
    podPriorityClassName: priorityClass,
    nodeAffinity: nodeSelector && {
      requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [{ matchExpressions }] },
    },
    tolerations: tolerate && [{ key: tolerate, operator: 'Exists' }],
    volume: storageClass && { storageClass: storageClass.name },
  };
}

/** Patroni copies the data afresh, but only while it runs. It exits on finding another system's data. */
function replaceReplica(instance: Instance, database: Database): string {
  const { lines = [] } = database.snapshot.logs.find(({ pod }) => pod === instance.name) ?? {};
  const isRunning =
    instance.pod?.status.containerStatuses?.some(
      ({ name, state }) => name === database.container && state?.running,
    ) && !lines.some((line) => line.includes('system ID mismatch'));
  if (isRunning || instance.claims.length === 0)
    return patronictl(database, `reinit ${database.name} ${instance.name} --force`);
  // Patroni refuses to reinitialise a leader, and Kubernetes would delete its volume.
  const leader =
    database.instances.find((other) => other !== instance && other.isPrimary)?.name ?? '<LEADER>';
  return deleteWithClaims(instance, database, [
    `${patronictl(database, 'list')} | grep ' ${leader} .*Leader'`,
  ]);
}

/** `guards` must fail once the volume may hold the only copy, since a command may be pasted long after it was written. */
function deleteWithClaims({ name, claims }: Instance, database: Database, guards: string[]): string {
  const objects = [...claims.map(({ metadata }) => `pvc/${metadata.name}`), `pod/${name}`];
  return [...guards, kubectl(database, `delete ${objects.join(' ')} --ignore-not-found`)].join(' && ');
}
