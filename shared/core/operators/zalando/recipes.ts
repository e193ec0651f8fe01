// The StatefulSet keeps trying by itself, so nothing resumes creation. An annotation would set off an update.
import { enlargeInSpec } from '../../diagnosis/advice.ts';
import type { Recipes } from '../../diagnosis/database.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import { reinitCommand } from '../patroni/member.ts';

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
  growVolume: (database) => enlargeInSpec(database, 'spec.volume.size'),
  restartInstance({ name, pod }, database) {
    const text =
      'A pod that has not started may keep the old settings. Once the StatefulSet has the new ones, delete the pod; its volume stays.';
    return database.statefulSet && pod?.status.phase === 'Pending'
      ? [{ text, risk: 'change', command: kubectl(database, `delete pod ${name}`) }]
      : [];
  },
  replaceReplica: (instance, database) => reinitCommand(instance, database, database.name),
  operatorLog: 'kubectl -n default logs deployment/postgres-operator --tail=200',
};
