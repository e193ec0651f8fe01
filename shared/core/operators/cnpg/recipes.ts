import type { Database, Instance, Known, Recipes } from '../../diagnosis/database.ts';
import { step, type Trouble } from '../../diagnosis/steps/spec.ts';
import { kubectl, shellQuoted } from '../../diagnosis/wording.ts';
import type { Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { typeOf } from '../../model/kinds.ts';
import {
  correctImport,
  correctInitdb,
  correctSql,
  correctTarget,
  rollBackUpgrade,
} from './recipes/bootstrap.ts';
import { clusterOf, patchFor } from './recipes/cluster.ts';
import { growVolume } from './recipes/disk-full.ts';
import { admitOperator, reachApiServer } from './recipes/network.ts';
import { archiveElsewhere, correctSource, reachStore } from './recipes/object-store.ts';
import {
  allowLongerStart,
  correctAuthentication,
  openVolume,
  startAllowanceOf,
  stopPreloading,
} from './recipes/postgres.ts';
import {
  recreatePod,
  replaceClaims,
  restartInstance,
  resumeCreation,
  retryJob,
  wakeOperator,
} from './recipes/restart.ts';
import { restoreBackup } from './recipes/restore.ts';
import { releaseCommits, unfence } from './recipes/standbys.ts';
import { BACKUPS, type CnpgSnapshot } from './schemas.ts';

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
  patchFor,
  specified(database) {
    const { resources, imageName, postgresql } = clusterOf(database).spec;
    return {
      resources,
      image: imageName ?? undefined,
      sharedBuffers: postgresql?.parameters?.shared_buffers,
      startAllowance: startAllowanceOf(database),
    };
  },
  stepsFor,
  growVolume,
  restartInstance,
  retryJob,
  recreatePod,
  wakeOperator,
  restoreBackup,
  resumeCreation,
  replaceClaims,
  createSecret,
  switchOver,
  unfence,
  releaseCommits,
  scaleTo: (instances) => ({ instances }),
  renewCertificate: (secret, database) =>
    step(
      'change',
      'Renew it at its issuer, and label the Secret so that the instances load it. If the operator issued it, see why the operator does not reconcile.',
      kubectl(database, `label --overwrite secret ${secret} cnpg.io/reload=true`),
    ),
  listBackups: (database) => kubectl(database, `get ${typeOf(BACKUPS)}`),
  operatorLog: 'kubectl -n cnpg-system logs -l app.kubernetes.io/name=cloudnative-pg --tail=200',
};

const STEPS: Partial<Record<Cause, (trouble: Trouble) => Fix[] | undefined>> = {
  InvalidConfiguration: (trouble) =>
    correctInitdb(trouble) ?? correctAuthentication(trouble) ?? correctSql(trouble),
  JobFailed: correctSql,
  NetworkBlocked: ({ line, database }) => (line.includes(':8000') ? admitOperator : reachApiServer)(database),
  ImageIncompatible: (trouble) => correctSql(trouble) ?? stopPreloading(trouble),
  ImportFailed: correctImport,
  UpgradeFailed: rollBackUpgrade,
  StartupTimeout: allowLongerStart,
  RestoreFailed: (trouble) => correctTarget(trouble) ?? correctSource(trouble),
  ArchiveNotEmpty: archiveElsewhere,
  ObjectStoreAccessFailed: reachStore,
  VolumePermissionDenied: openVolume,
};

function stepsFor(known: Known, instance: Instance | undefined, database: Database): Fix[] | undefined {
  const { purpose, state } = instance?.setup ?? {};
  // Whatever stopped an upgrade, nothing serves until it is rolled back.
  const isFailedUpgrade = purpose === 'upgrade' && state === 'failed' && known.cause !== 'DiskFull';
  const trouble = { ...known, line: known.line ?? '', instance, database };
  return STEPS[isFailedUpgrade ? 'UpgradeFailed' : known.cause]?.(trouble);
}

/** The operator refuses a login's Secret whose username is not the role's. */
function createSecret(name: string, database: Database): Fix | undefined {
  const { bootstrap, superuserSecret, managed } = clusterOf(database).spec;
  const application = [bootstrap?.initdb, bootstrap?.recovery, bootstrap?.pg_basebackup].find(
    (method) => method?.secret?.name === name,
  );
  const declared = (database.snapshot as CnpgSnapshot).databaseRoles.map(({ spec }) => spec);
  const role = [...(managed?.roles ?? []), ...declared].find(
    ({ passwordSecret }) => passwordSecret?.name === name,
  );
  const user =
    superuserSecret?.name === name ? 'postgres' : application ? (application.owner ?? 'app') : role?.name;
  if (!user) return undefined;
  const username = /^[\w.-]{1,63}$/.test(user) ? user : '<USER>';
  return step(
    'change',
    `Create Secret ${name}, with the password that ${username} is to have.`,
    kubectl(
      database,
      `create secret generic ${name} --type=kubernetes.io/basic-auth --from-literal=${shellQuoted(`username=${username}`)} --from-literal='password=<PASSWORD>'`,
    ),
  );
}

/**
 * What `kubectl cnpg promote` writes, for those who lack the plugin. It would promote a replica however far behind, and
 * one that does not stream is a reason why the operator has not switched over by itself.
 */
function switchOver({ name }: Instance, database: Database): string {
  const status = {
    targetPrimary: name,
    targetPrimaryTimestamp: `'"$(date -u +%Y-%m-%dT%H:%M:%S.000000Z)"'`,
    phase: 'Switchover in progress',
    phaseReason: `Switching over to ${name}`,
  };
  const patch = JSON.stringify({ status }).replaceAll('\\"', '"');
  const primary = database.instances.find(({ isPrimary }) => isPrimary)?.name ?? "'<PRIMARY>'";
  return [
    `exec ${primary} -c ${database.container} -- psql -At -F ' ' -c 'select application_name, state from pg_stat_replication' | grep -x '${name} streaming'`,
    `patch ${database.resourceType} ${database.name} --subresource=status --type=merge -p '${patch}'`,
  ]
    .map((args) => kubectl(database, args))
    .join(' && ');
}
