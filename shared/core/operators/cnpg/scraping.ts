// Where a Cluster's instances serve their metrics and status, and what its spec asks of them.
import * as z from 'zod';
import type { Pod, RawObject } from '../../model/objects.ts';
import { conditionOf, createdAt } from '../../model/pods.ts';
import type { Database } from '../../diagnosis/database.ts';
import { parseDelay, type Expectations, type Scraping } from '../../scrapes/target.ts';
import { instant, MINUTE } from '../../text/time.ts';
import type { Operator } from '../operator.ts';
import { metricsFormat } from './metrics.ts';
import type { CnpgSnapshot } from './schemas.ts';
import { statusFormat } from './status.ts';

type RawPod = RawObject & { spec?: { containers?: ({ command?: unknown } | null)[] | null } | null };

/** A pod keeps the command that it was made with, which may be an older operator's. */
export const statusPortTls: Operator['podStatus'] = {
  field: 'statusPortTls',
  schema: z.boolean().optional(),
  read({ spec }: RawPod) {
    const command = spec?.containers?.[0]?.command;
    return Array.isArray(command) && command.includes('--status-port-tls');
  },
};

/** All four, so that the pods of a fleet share them. */
const ENDPOINTS = [false, true].map((metricsTls) =>
  [false, true].map((statusTls) => ({
    metrics: { port: 9187, path: '/metrics', isTls: metricsTls },
    status: { port: 8000, path: '/pg/status', isTls: statusTls },
  })),
);

/** A new Cluster gets its replicas one by one, and no client depends on it yet. */
export function isFirstStart({ snapshot: { resource }, instances }: Database<CnpgSnapshot>): boolean {
  const condition = conditionOf(resource, 'Ready');
  const hasNeverBeenReady =
    condition?.status === 'False' && instant(condition.lastTransitionTime) < createdAt(resource) + MINUTE;
  return hasNeverBeenReady && !instances.some(({ fenced }) => fenced);
}

function expectationsOf(database: Database<CnpgSnapshot>): Expectations {
  const { postgresql, replica, externalClusters, minSyncReplicas } = database.snapshot.resource.spec;
  const { number, dataDurability, standbyNamesPre, standbyNamesPost } = postgresql?.synchronous ?? {};
  const source = externalClusters?.find(({ name }) => name === replica?.source);
  return {
    syncStandbys: dataDurability === 'preferred' ? 0 : (number ?? minSyncReplicas ?? 0),
    isSyncAdaptive: !number && Boolean(minSyncReplicas),
    limitsSlots: parseFloat(postgresql?.parameters?.max_slot_wal_keep_size ?? '-1') >= 0,
    outsideStandbys: [...(standbyNamesPre ?? []), ...(standbyNamesPost ?? [])],
    isNew: isFirstStart(database),
    applyDelay: parseDelay(replica?.minApplyDelay ?? postgresql?.parameters?.recovery_min_apply_delay),
    mustStream:
      database.isStandby &&
      Boolean(source?.connectionParameters && !source.barmanObjectStore && !source.plugin),
  };
}

export const scraping: Scraping<CnpgSnapshot> = {
  formats: { metrics: metricsFormat, status: statusFormat },
  endpointsOf: (pod: Pod & { statusPortTls?: boolean }, { resource }) =>
    ENDPOINTS[Number(resource.spec.monitoring?.tls?.enabled ?? false)]?.[
      Number(pod.statusPortTls ?? false)
    ] ?? {},
  expectationsOf,
  claimsOf({ name, claims }) {
    const wal = claims.find(({ metadata }) => metadata.name === `${name}-wal`);
    const hasMain = claims.some(({ metadata }) => metadata.name === name);
    return { data: hasMain ? claims.filter((claim) => claim !== wal) : [], wal };
  },
};
