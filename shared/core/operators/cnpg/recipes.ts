import { describe } from '../../diagnosis/wording.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { typeOf } from '../../model/kinds.ts';
import { enlargeInSpec } from '../../diagnosis/advice.ts';
import type { Database, Instance, Recipes, Setup } from '../../diagnosis/database.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import { BACKUPS } from './schemas.ts';

export const cnpgRecipes: Recipes = {
  fields: {
    user: 'spec.postgresUID and spec.postgresGID',
    placement: 'spec.affinity',
    pullSecrets: 'spec.imagePullSecrets',
    podMetadata: 'spec.inheritedMetadata',
    plugins: 'spec.plugins',
    archiveLocation: 'serverName or destinationPath',
    restoreSource: 'serverName and destinationPath',
  },
  growVolume: (database) => enlargeInSpec(database, 'spec.storage.size or spec.walStorage.size'),
  restartInstance,
  retryJob,
  resumeCreation,
  renewCertificate: (secret, database) =>
    describe(
      database,
      'secret',
      secret,
      'Renew it at its issuer, and label the Secret cnpg.io/reload so that the instances load it. If the operator issued it, see why the operator does not reconcile.',
    ),
  listBackups: (database) => kubectl(database, `get ${typeOf(BACKUPS)}`),
  operatorLog: 'kubectl -n cnpg-system logs -l app.kubernetes.io/name=cloudnative-pg --tail=200',
};

/** A Job keeps the spec that it was made from, so editing the Cluster is not enough. */
function restartInstance(instance: Instance, database: Database): Fix[] {
  const { setup } = instance;
  if (setup?.state !== 'unfinished' || setup.purpose === 'upgrade') return [];
  return [retryJob(instance, setup, database, 'This Job keeps the old settings. If you change the Cluster')];
}

function resumeCreation(instance: Instance, database: Database): Fix[] {
  const { awaited, claims, setup } = instance;
  const lacksClaim = awaited.some(({ kind }) => kind === 'PersistentVolumeClaim');
  if (setup?.state === 'unfinished') {
    const lead = 'The operator does not ask for a refused claim again. Once there is room for it';
    return lacksClaim ? [retryJob(instance, setup, database, lead)] : [];
  }
  if (lacksClaim && claims.length > 0 && !database.hasServed) {
    return [
      {
        text: 'The operator does not complete a partial set of claims. Once there is room for all of them, delete this Cluster, which has never served, and create it again.',
      },
    ];
  }
  return [
    {
      text: 'The operator backs off for minutes after a refusal. Once the obstacle is gone, any new annotation wakes it.',
      command: kubectl(
        database,
        `annotate --overwrite ${database.resourceType} ${database.name} retried-at="$(date +%s)"`,
      ),
    },
  ];
}

/** A claim is named only if it is a new replica's unfinished copy and the primary serves. */
function retryJob(instance: Instance, { job }: Setup, database: Database, lead: string): Fix {
  const isSpareCopy = database.serving && !instance.isPrimary && !instance.pod;
  const claims = isSpareCopy ? instance.unfinishedClaims.map(({ metadata }) => metadata.name) : [];
  const then = isSpareCopy
    ? `delete the Job with its unfinished copy, and ${instance.name} is set up afresh.`
    : database.hasServed
      ? 'delete the Job, but no volume.'
      : 'delete the Job to get a new one. Before operator 1.30, create the Cluster again instead.';
  // Chained, so that it deletes no claim when pasted a second time, or into the wrong cluster.
  const steps = [
    `delete job ${job.metadata.name}`,
    ...(claims.length > 0 ? [`delete pvc ${claims.join(' ')}`] : []),
  ];
  return { text: `${lead}, ${then}`, command: steps.map((step) => kubectl(database, step)).join(' && ') };
}
