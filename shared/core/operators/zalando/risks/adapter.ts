// What `pgwhy check` knows of Zalando's postgres-operator.
import { step } from '../../../diagnosis/steps/spec.ts';
import type { Inventory } from '../../../risks/inventory.ts';
import { CRON_JOBS } from '../../../risks/objects.ts';
import { selects } from '../../../risks/placement.ts';
import type { Design, RiskAdapter } from '../../../risks/subject.ts';
import { archivesOf, backupRisks } from './backups.ts';
import { CONFIG_MAPS, configurationIn, CONFIGURATIONS, POSTGRESQLS, type Postgresql } from './schemas.ts';
import { filled, workload } from './workload.ts';

const ROLE_LABEL = 'spilo-role';

/** Patroni drops the slot of a member that has gone, but not these. */
function slotsOf({ spec }: Postgresql): Design['slots'] {
  if (Object.keys(spec.patroni?.slots ?? {}).length > 0)
    return { why: 'it declares permanent replication slots', path: ['spec', 'patroni', 'slots'] };
  return spec.streams?.length
    ? { why: 'each of its streams has a replication slot', path: ['spec', 'streams'] }
    : undefined;
}

function design(resource: Postgresql, inventory: Inventory): Design {
  const { spec } = resource;
  const configuration = configurationIn(inventory);
  const [fewest = -1, most = -1] = [configuration?.min_instances, configuration?.max_instances].map((count) =>
    Number(count ?? -1),
  );
  const asked = spec.numberOfInstances ?? 1;
  const instances =
    spec.standby && asked === 1 ? 1 : Math.max(most >= 0 ? Math.min(asked, most) : asked, fewest);
  const { synchronous_mode: isSync, synchronous_mode_strict: isStrict, pg_hba: rules } = spec.patroni ?? {};
  const size = spec.volume?.size;
  return {
    instances,
    instancesField: 'numberOfInstances',
    isStopped: instances === 0,
    major: parseInt(spec.postgresql?.version ?? '') || undefined,
    isStockImage: /zalando|^$/.test(spec.dockerImage ?? ''),
    parameters: spec.postgresql?.parameters ?? {},
    hba: { rules: rules ?? [], path: ['spec', 'patroni', 'pg_hba'] },
    limits: filled(spec.resources, configuration ?? {}).limits ?? {},
    // Spilo sizes it to the limit.
    sharedBuffers: 0,
    volumes: [
      {
        claimName: (instance) => `pgdata-${instance}`,
        spec: {
          storageClassName: spec.volume?.storageClass || undefined,
          selector: spec.volume?.selector,
          resources: { requests: size ? { storage: size } : {} },
        },
        path: ['spec', 'volume'],
        classField: 'storageClass',
        holdsWal: true,
      },
    ],
    placement: {
      affinity: { nodeAffinity: spec.nodeAffinity },
      path: ['spec', 'nodeAffinity'],
      isUnspread:
        configuration &&
        configuration.enable_pod_antiaffinity !== 'true' &&
        !spec.topologySpreadConstraints?.length,
      spread: (_, topologyKey) => [
        step(
          'disruptive',
          `In the operator's configuration, set enable_pod_antiaffinity: true and pod_antiaffinity_topology_key: ${topologyKey}, and let spec.nodeAffinity allow several. This rolls every database's pods. A replica whose volume cannot move must then be rebuilt.`,
        ),
      ],
    },
    // Patroni asks for no more standbys than are there, and in strict mode for at least one.
    sync:
      isSync && isStrict && !spec.standby
        ? {
            needed: 1,
            outside: 0,
            path: ['spec', 'patroni', 'synchronous_mode_strict'],
            relax: { spec: { patroni: { synchronous_mode_strict: false } } },
          }
        : undefined,
    slots: slotsOf(resource),
    ...archivesOf(resource),
  };
}

export const zalandoRisks: RiskAdapter<Postgresql> = {
  operator: 'zalando',
  kind: POSTGRESQLS,
  kinds: { nearby: [CRON_JOBS], everywhere: [CONFIGURATIONS, CONFIG_MAPS] },
  keeps: () => false,
  essential: ['volume', 'numberOfInstances'],
  dropsInvalid: 'Patroni would leave it out or bring it within range, and say so only in its log',
  movesLonePrimary: true,
  design,
  workload,
  isInstance: ({ metadata }, { required }) =>
    selects({ matchLabels: required }, metadata.labels) && !metadata.labels?.['job-name'],
  isPrimary: ({ metadata }, { labels }) =>
    /^(?:master|primary|standby[-_]leader)$/.test(
      metadata.labels?.[labels.renamed?.[ROLE_LABEL] ?? ROLE_LABEL] ?? '',
    ),
  backupRisks,
};
