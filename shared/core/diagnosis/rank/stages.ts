// What a rule looks at. Of two findings on one instance, or two in one tier, the earlier stage comes first.

/** In the order in which an instance comes to life, since a failed step keeps the later ones from succeeding. */
const INSTANCE = [
  'failed Job',
  'refused rollout',
  'refused pod',
  'quota',
  'refusal of the operator',
  'lost node',
  'volume provisioning',
  'scheduling',
  'container creation',
  'image pull',
  'volume mount',
  'container runtime',
  'retrying Job',
  'sidecar',
  'eviction',
  'killed start',
  'crash',
  'repeated kills',
  'streaming',
  'member state',
  'WAL position',
  'resize without a pod',
  'unexplained',
] as const;

const DATABASE = [
  'lost storage',
  'two primaries',
  'synchronous replicas',
  'failed upgrade',
  'operator error',
  'reconciliation',
  'switchover',
  'leader election',
  'member roles',
  'commits',
  'transition',
] as const;

/** Trouble that a serving database does not show, the most harmful first. */
const BACKGROUND = [
  'operator availability',
  'full disk',
  'connections',
  'slots',
  'filling disk',
  'wraparound',
  'pooler logins',
  'refused reload',
  'operator warning',
  'pooler',
  'archiving',
  'volume resize',
  'new size',
  'stuck backup',
  'failed backup',
  'backup schedule',
  'certificates',
  'roles',
  'declared objects',
  'drain',
  'applying the spec',
  'rollouts',
] as const;

export const RULE_STAGES = [...INSTANCE, ...DATABASE, ...BACKGROUND];
export type Stage = (typeof RULE_STAGES)[number];
