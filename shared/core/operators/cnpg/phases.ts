// The phase can be stale, so it may explain what the objects show but never vouches for health.
import type { Cause } from '../../model/causes.ts';
import type { Activity, OperatorFailure } from '../../diagnosis/database.ts';
import { PLUGIN_UNUSABLE } from './reconciler-errors.ts';

export const HEALTHY_PHASE = 'Cluster in healthy state';
export const UNRECOVERABLE_PHASE = /^Cluster is (in an )?unrecoverable/;

export const activities = new Map<string, Activity>([
  ['Setting up primary', 'Bootstrapping'],
  ['Switchover in progress', 'Switchover'],
  ['Failing over', 'Switchover'],
  ['Promoting to primary cluster', 'Switchover'],
  ['Upgrading cluster', 'Restarting'],
  ['Applying configuration', 'Restarting'],
  ['Primary instance is being restarted in-place', 'Restarting'],
  ['Primary instance is being restarted without a switchover', 'Restarting'],
  ['Online upgrade in progress', 'Upgrading'],
  ['Upgrading Postgres major version', 'Upgrading'],
]);

/** Matched against `phase: phaseReason`; the first row wins. */
const errors: [RegExp, Cause | undefined][] = [
  // The Jobs and pods themselves say more than these do, and outlive a stale phase.
  [/Instance creation failed for the following jobs|No pods are active/, undefined],
  [/no PersistentVolumeClaims \(PVCs\) exist/, 'StorageLost'],
  [
    /^(?:Unable to create required|Cluster cannot proceed).{0,600}(?:missing specified .{0,40}secret|missing \S{1,40} secret data|(?:[Ss]ecrets?|[Ss]ervice[Aa]ccounts?|[Oo]bject[Ss]tores?\S{0,30}) "[\w.-]{1,253}" not found)/,
    'MissingReference',
  ],
  [
    /^Unable to create required.{0,200}(?:certificate|\bCA\b).{0,300}(?:x509: |tls: |PEM)/,
    'InvalidConfiguration',
  ],
  [
    /^Cluster cannot proceed to reconciliation due to an (unknown plugin|error while interacting)/,
    'PluginUnavailable',
  ],
  [/^Not enough disk space/, 'DiskFull'],
  [/Promotion token content is not correct/, 'InvalidConfiguration'],
  [/^Instance Status Extraction Error/, 'NetworkBlocked'],
  [/^(Invalid cluster definition|Cluster has incomplete or invalid image catalog)/, 'InvalidConfiguration'],
  [
    /^(Unable to create required cluster objects|Cluster cannot execute instance online upgrade)/,
    'OperatorError',
  ],
  [UNRECOVERABLE_PHASE, 'OperatorError'],
];

export function causeOfPhase(text: string): Cause | undefined {
  return errors.find(([pattern]) => pattern.test(text))?.[1];
}

/** Where a phase says more than its cause does in general. */
export const PHASE_MEANINGS: Partial<Record<Cause, OperatorFailure['explain']>> = {
  PluginUnavailable: (database) => ({ what: PLUGIN_UNUSABLE.what, fix: PLUGIN_UNUSABLE.steps(database) }),
  MissingReference: () => ({
    what: 'it refers to an object, or a key in one, that does not exist',
    fix: [
      {
        text: "Create what the operator names in the database's namespace, or correct the reference.",
        risk: 'change',
      },
    ],
  }),
};
