// CloudNativePG: https://cloudnative-pg.io
import { isReady, numberedNames } from '../../model/pods.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import { dialectOf } from '../../logs/signatures.ts';
import type { Operator, OwnPart } from '../operator.ts';
import { ANNOTATIONS } from './annotations.ts';
import { relevantBackups } from './backups.ts';
import { instructions } from './intent.ts';
import { managerLogs } from './logs.ts';
import { model, showsNone } from './model.ts';
import { operatorLogFormat } from './operator-log.ts';
import { cnpgRecipes } from './recipes.ts';
import { backupRules } from './rules/backups.ts';
import { declarationRules } from './rules/declarations.ts';
import { poolerRule } from './rules/poolers.ts';
import { reconciliationRule } from './rules/reconciliation.ts';
import { resizeRules } from './rules/resize.ts';
import { topologyRules } from './rules/topology.ts';
import {
  backup,
  BACKUPS,
  CLUSTERS,
  cnpgCluster,
  declaration,
  declarationKind,
  pooler,
  POOLER_LABEL,
  POOLERS,
  schedule,
  SCHEDULES,
  type CnpgSnapshot,
  type Declaration,
} from './schemas.ts';
import { scraping, statusPortTls } from './scraping.ts';

const POOLER = { required: {}, present: POOLER_LABEL };

const declared = (kind: string, field: string): OwnPart => ({
  ...declarationKind(kind),
  schema: declaration,
  looksLike: (has) => has('cluster') && has(field),
  select: (all: Declaration[]) => all.filter(({ status }) => status.applied === false).slice(0, 3),
});

export const cnpg: Operator<CnpgSnapshot> = {
  name: 'cnpg',
  title: 'CloudNativePG',
  resource: {
    ...CLUSTERS,
    noun: 'CloudNativePG Cluster',
    schema: cnpgCluster,
    looksLike: (has) => has('instances') && has('storage'),
  },
  parts: ['jobs', 'budgets', 'poolerPods', 'poolerDeployments'],
  ownParts: {
    backups: {
      ...BACKUPS,
      schema: backup,
      // A Pooler and a Database name their cluster in the same way.
      looksLike: (has) => has('cluster') && !['schedule', 'pgbouncer', 'name'].some(has),
      select: relevantBackups,
    },
    schedules: { ...SCHEDULES, schema: schedule, looksLike: (has) => has('cluster') && has('schedule') },
    poolers: { ...POOLERS, schema: pooler, looksLike: (has) => has('cluster') && has('pgbouncer') },
    databases: declared('Database', 'owner'),
    publications: declared('Publication', 'target'),
    subscriptions: declared('Subscription', 'publicationName'),
    databaseRoles: declared('DatabaseRole', 'databaseRoleReclaimPolicy'),
  },
  keys: {
    labels: [
      'cnpg.io/cluster',
      'cnpg.io/instanceRole',
      'cnpg.io/podRole',
      'cnpg.io/jobRole',
      'role',
      POOLER_LABEL,
    ],
    podAnnotations: [ANNOTATIONS.operatorVersion, ANNOTATIONS.unrecoverable, ANNOTATIONS.marker],
    claimAnnotations: ['cnpg.io/pvcStatus', ANNOTATIONS.request],
  },
  podStatus: statusPortTls,
  scraping,
  holdsConditions: true,
  reportsInNormalEvents: false,
  ownLog: { podName: /^(?:cnpg-controller-manager|(?:.*-)?cloudnative-pg)(?:-|$)/, ...operatorLogFormat },
  conventions: {
    container: 'postgres',
    exitCodes: {
      4: { cause: 'DiskFull', meaning: 'has no disk space left for WAL' },
      5: { cause: 'PluginUnavailable', meaning: 'lacks the sidecar of its WAL archive plugin' },
    },
    pluginPrefix: 'plugin-',
    missingEvents: {
      SecretNotFound: 'MissingReference',
      ServiceAccountNotFound: 'MissingReference',
      ErrorNoBackup: 'RestoreFailed',
    },
    recipes: cnpgRecipes,
    logs: dialectOf(managerLogs),
  },
  rules: [
    ...backupRules,
    ...declarationRules,
    ...resizeRules,
    ...topologyRules,
    poolerRule,
    reconciliationRule,
  ],
  labelling: ({ operatorLabels }) => ({
    name: 'cnpg.io/cluster',
    required: {},
    excluded: POOLER_LABEL,
    parts: { poolerPods: POOLER, poolerDeployments: POOLER },
    operatorPods: [operatorLabels ?? { 'app.kubernetes.io/name': 'cloudnative-pg' }],
  }),
  instructions: ({ resource }) => instructions(resource),
  phaseOf: ({ resource }) => resource.status.phase ?? '',
  instanceNames: ({ metadata, spec, status }, claims) => [
    ...claims.map((claim) => claim.metadata.name),
    ...[status.currentPrimary, status.targetPrimary, ...(status.instanceNames ?? [])].flatMap(
      (name) => name ?? [],
    ),
    ...numberedNames(metadata.name, spec.instances),
  ],
  seemsDown: ({ resource: { status }, pods }) =>
    Boolean(status.currentPrimary) &&
    !isReady(pods.find(({ metadata }) => metadata.name === status.currentPrimary)),
  showsNone,
  shrink: ({ spec, status, ...rest }) => ({
    ...rest,
    spec: { instances: spec.instances },
    status: {
      ...status,
      conditions: status.conditions?.slice(0, 8),
      instancesStatus: null,
      instancesReportedState: null,
      instanceNames: null,
      certificates: null,
      managedRolesStatus: null,
      secretsResourceVersion: null,
      tablespacesStatus: null,
    },
  }),
  model,
};

export function isCnpg(snapshot: Snapshot): snapshot is CnpgSnapshot {
  return snapshot.operator === cnpg.name;
}
