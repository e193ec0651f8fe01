// Zalando's postgres-operator, which runs Patroni in its Spilo image: https://github.com/zalando/postgres-operator
import type * as z from 'zod';
import { labelName, labelSelector } from '../../model/fields.ts';
import { isReady, numberedNames } from '../../model/pods.ts';
import { forDatabase, forEachInstance } from '../../diagnosis/rule.ts';
import { dialectOf } from '../../logs/signatures.ts';
import { parseDelay } from '../../scrapes/target.ts';
import type { Labels, Operator, OperatorConfig } from '../operator.ts';
import { patroniScraping } from '../patroni/api.ts';
import { patroniLogs } from '../patroni/logs.ts';
import { memberStatus, phaseOfMember } from '../patroni/member.ts';
import { patroniRules } from '../patroni/rules.ts';
import { CONTAINER, instancePods, isLeader, ROLE_LABEL, roleOf } from './instances.ts';
import { spiloLogs } from './logs.ts';
import { model, showsNone } from './model.ts';
import { zalandoRecipes } from './recipes.ts';
import { logicalBackupFailed, logicalBackupStuck } from './rules/logical-backup.ts';
import { ROLLOUT_MARK, rolloutRefused } from './rules/refused-rollout.ts';
import { upgradeFailed } from './rules/upgrade.ts';
import { POOLER_LABEL, poolerDown } from './rules/poolers.ts';
import { needlessRollout } from './rules/rollouts.ts';
import { spilo } from './spilo.ts';
import { postgresql, POSTGRESQLS, type ZalandoSnapshot } from './schemas.ts';

const config = {
  clusterLabels: labelSelector.default({ application: 'spilo' }),
  clusterNameLabel: labelName.default('cluster-name'),
  podRoleLabel: labelName.default(ROLE_LABEL),
};

const POOLER = { required: { application: 'db-connection-pooler' } };
const LOGICAL_BACKUP = { required: { application: 'spilo-logical-backup' } };
const OPERATOR_LABELS: Labels[] = [
  { 'app.kubernetes.io/name': 'postgres-operator' },
  { name: 'postgres-operator' },
];

export const zalando: Operator<ZalandoSnapshot, OperatorConfig & z.infer<z.ZodObject<typeof config>>> = {
  name: 'zalando',
  title: "Zalando's postgres-operator",
  resource: {
    ...POSTGRESQLS,
    noun: 'Zalando postgresql',
    schema: postgresql,
    looksLike: (has) => has('numberOfInstances'),
  },
  parts: [
    'statefulSets',
    'revisions',
    'budgets',
    'poolerPods',
    'poolerDeployments',
    'backupCronJobs',
    'backupJobs',
    'backupPods',
  ],
  keys: { labels: [ROLE_LABEL, POOLER_LABEL, 'critical-operation'], podAnnotations: [ROLLOUT_MARK] },
  podStatus: memberStatus,
  scraping: patroniScraping((database) => ({
    syncStandbys: spilo.relaxStrictSync(database) ? 1 : 0,
    applyDelay: parseDelay(database.snapshot.resource.spec.postgresql?.parameters?.recovery_min_apply_delay),
  })),
  config,
  holdsConditions: false,
  reportsInNormalEvents: true,
  ownLog: {
    podName: /^(?:.*-)?postgres-operator(?:-|$)/,
    databaseIn: (fields) => fields['cluster-name'],
    waits: /could not connect to Postgres database: pq: /,
    objectIn: (fields, isError) =>
      isError ? undefined : `postgresql/${fields['cluster-name']?.split('/')[1] ?? ''}`,
  },
  conventions: { container: CONTAINER, recipes: zalandoRecipes, logs: dialectOf(spiloLogs, patroniLogs) },
  rules: [
    ...patroniRules(spilo),
    forEachInstance('refused rollout', rolloutRefused),
    forDatabase('failed upgrade', upgradeFailed),
    forDatabase('pooler', poolerDown),
    forDatabase('stuck backup', logicalBackupStuck),
    forDatabase('failed backup', logicalBackupFailed),
    forDatabase('rollouts', needlessRollout),
  ],
  labelling: ({ clusterNameLabel, clusterLabels, podRoleLabel, operatorLabels }) => ({
    name: clusterNameLabel,
    required: clusterLabels,
    parts: {
      poolerPods: POOLER,
      poolerDeployments: POOLER,
      // Its `application` label differs between the operator's versions.
      backupCronJobs: { required: {} },
      backupJobs: LOGICAL_BACKUP,
      backupPods: LOGICAL_BACKUP,
    },
    renamed: { [ROLE_LABEL]: podRoleLabel },
    operatorPods: operatorLabels ? [operatorLabels] : OPERATOR_LABELS,
    // Its plain manifests give the Deployment none of the pod's labels.
    operatorDeployments: operatorLabels
      ? undefined
      : [...OPERATOR_LABELS, { application: 'postgres-operator' }],
  }),
  instructions: ({ resource }) => String(resource.spec.numberOfInstances),
  phaseOf: (objects) =>
    [
      objects.resource.status.PostgresClusterStatus,
      ...instancePods(objects)
        .flatMap((pod) => (roleOf(pod) ? `${roleOf(pod)}${phaseOfMember(pod)}` : []))
        .sort(),
    ].join(),
  instanceNames: ({ metadata, spec }, claims) => [
    ...claims.map((claim) => claim.metadata.name.replace(/^pgdata-/, '')),
    ...numberedNames(metadata.name, spec.numberOfInstances),
  ],
  seemsDown: ({ pods }) => pods.length > 0 && !pods.some((pod) => isLeader(pod) && isReady(pod)),
  showsNone,
  model,
};
