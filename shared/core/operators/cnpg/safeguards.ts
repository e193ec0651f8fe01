// What the Cluster's status says of its archive, backups, certificates and identity.
import { conditionOf } from '../../model/pods.ts';
import type { Database, Report } from '../../diagnosis/database.ts';
import { instant } from '../../text/time.ts';
import type { CnpgCluster } from './schemas.ts';

export function safeguardsOf(
  cluster: CnpgCluster,
): Pick<Database, 'archivingFailure' | 'lastBackup' | 'certificates' | 'warnings'> {
  const { certificates, lastSuccessfulBackup } = cluster.status;
  // `NotFound` is normal at the start and in hibernation.
  const isMixed = conditionOf(cluster, 'ConsistentSystemID')?.reason === 'Mismatch';
  const mismatch = isMixed ? failureIn(cluster, 'ConsistentSystemID') : undefined;
  return {
    warnings: mismatch
      ? [
          {
            ...mismatch,
            cause: 'TimelineDiverged',
            what: 'its instances hold different databases',
            advice: 'Find out which of them holds the data that you want before replacing any.',
          },
        ]
      : [],
    archivingFailure: failureIn(cluster, 'ContinuousArchiving'),
    lastBackup: {
      failure: failureIn(cluster, 'LastBackupSucceeded'),
      succeededAt: instant(lastSuccessfulBackup) || undefined,
    },
    certificates: Object.entries(certificates?.expirations ?? {}).flatMap(([secret, time]) => {
      const expiresAt = fromGoTime(time);
      return expiresAt ? [{ secret, expiresAt }] : [];
    }),
  };
}

function failureIn(cluster: CnpgCluster, type: string): Report | undefined {
  const condition = conditionOf(cluster, type);
  // LastBackupSucceeded is False while any backup runs.
  if (condition?.status !== 'False' || condition.reason === 'BackupStarted') return undefined;
  return {
    source: `Condition ${type} of Cluster/${cluster.metadata.name}`,
    text: condition.message ?? condition.reason ?? '',
    since: instant(condition.lastTransitionTime),
  };
}

/** Such as `2024-10-21 15:26:18 +0000 UTC`. */
function fromGoTime(time: string): number {
  return Date.parse(time.replace(/^(\S+) (\S+) ([+-]\d\d)(\d\d).*/, '$1T$2$3:$4'));
}
