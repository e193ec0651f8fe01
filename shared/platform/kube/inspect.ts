// The live read that a rebuild's guards rest on. It fails unless it could read everything.
import type { DatabaseRef } from '../../core/model/diagnosis.ts';
import { KINDS } from '../../core/model/kinds.ts';
import type { RawObject } from '../../core/model/objects.ts';
import type { Part, Unread } from '../../core/model/snapshot.ts';
import type { DiagnosisSettings } from '../../core/diagnose.ts';
import { examine } from '../../core/examine.ts';
import { cnpg } from '../../core/operators/cnpg/operator.ts';
import type { CnpgCluster, CnpgSnapshot } from '../../core/operators/cnpg/schemas.ts';
import type { OperatorSettings } from '../../core/operators/operators.ts';
import { assemble } from '../../core/snapshot/assemble.ts';
import { noObjects } from '../../core/snapshot/parts.ts';
import { trimPart, trimResource } from '../../core/snapshot/trim.ts';
import { timestamp } from '../../core/text/time.ts';
import type { PostgresMetrics } from '../config/postgres-metrics.ts';
import type { Target } from './call.ts';
import type { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import { liveLogs } from './logs.ts';
import { Scraper } from './scraper.ts';
import { isClusterWide, sourcesFor } from './sources.ts';

export interface InspectionSettings extends DiagnosisSettings {
  operators: OperatorSettings;
  postgresMetrics: PostgresMetrics;
}

export interface Inspection {
  snapshot: CnpgSnapshot;
  /**
   * resourceVersions by UID. Pods are read first, so an unchanged version shows that the pod did not change during the
   * inspection.
   */
  versions: Map<string, string>;
}

type Place = Pick<DatabaseRef, 'namespace' | 'name'> & { uid?: string };

/** Undefined if it is gone. */
export async function readCluster(
  client: KubeClient,
  { namespace, name, uid }: Place,
): Promise<CnpgCluster | undefined> {
  try {
    const raw = await client.get({ resource: cnpg.resource, namespace, name });
    return (uid ?? raw.metadata?.uid) === raw.metadata?.uid
      ? (trimResource('cnpg', raw) as CnpgCluster)
      : undefined;
  } catch (error) {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  }
}

export async function inspect(
  client: KubeClient,
  place: Place,
  settings: InspectionSettings,
): Promise<Inspection | undefined> {
  const observedAt = timestamp(client.now());
  const sources = sourcesFor(settings.operators, [place]).filter(
    ({ operator = 'cnpg' }) => operator === 'cnpg',
  );
  const found = noObjects();
  const versions = new Map<string, string>();
  const unread: Unread = {};

  async function read(
    slot: Part,
    targets: Target[] = sources.filter((each) => each.slot === slot).map(({ target }) => target),
  ): Promise<void> {
    const keep = (raw: RawObject): void => {
      versions.set(raw.metadata?.uid ?? '', raw.metadata?.resourceVersion ?? '');
      found[slot]?.push(trimPart(slot, raw));
    };
    try {
      for (const target of targets) await client.list(target, keep);
    } catch (error) {
      // A Role cannot grant cluster-wide kinds. They are marked unread, and any guard that needs one then fails.
      if (!isClusterWide(slot) || !hasStatus(error, 403)) throw error;
      unread[slot] = error.message;
    }
  }

  await read('pods');
  await Promise.all(
    (['claims', 'jobs', 'namespaces', 'operatorPods', 'operatorDeployments'] as const).map((slot) =>
      read(slot),
    ),
  );
  const nodes = new Set([
    ...found.pods.flatMap(({ spec }) => spec.nodeName ?? []),
    ...found.claims.flatMap(
      ({ metadata }) => metadata.annotations?.['volume.kubernetes.io/selected-node'] ?? [],
    ),
  ]);
  await read(
    'nodes',
    [...nodes].map((name) => ({ resource: KINDS.nodes, query: { fieldSelector: `metadata.name=${name}` } })),
  );
  const resource = await readCluster(client, place);
  if (!resource) return undefined;

  const snapshot = assemble(
    { ...found, operator: 'cnpg', resource },
    { observedAt, unread, witnessed: {}, isThorough: true },
  );
  const instances = Scraper.for(client.connection, settings.postgresMetrics);
  const examined = await examine(snapshot, { logs: liveLogs(client), instances }, settings).finally(() =>
    instances?.close(),
  );
  return { snapshot: examined.snapshot as CnpgSnapshot, versions };
}
