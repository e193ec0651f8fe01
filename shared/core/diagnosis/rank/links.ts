// Which trouble brings about which, across instances and the database as a whole.
import { CAUSES, type Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { MINUTE } from '../../text/time.ts';
import type { Database } from '../database.ts';
import type { Candidate } from '../rule.ts';
import { inTurn, onlyIf } from '../steps/spec.ts';

export interface Link {
  /** Completes "It is no finding of its own, because". */
  because: string;
  root: (candidate: Candidate, database: Database) => boolean;
  symptom: (candidate: Candidate, root: Candidate) => boolean;
  /** For a root that is harmless alone: it takes over the symptom's rank and grace period, and this is its wording. */
  combined?: (root: Candidate, symptom: Candidate) => string;
  /** The steps of such a combination, where the root's own are not enough. */
  steps?: (root: Fix[], symptom: Fix[]) => Fix[];
}

const is =
  (...causes: Cause[]) =>
  ({ cause }: Candidate): boolean =>
    causes.includes(cause);

export const isVague = ({ cause }: Candidate): boolean => CAUSES[cause].isSymptom ?? false;
const isAboutBackups = is('BackupFailed', 'BackupStuck', 'BackupOverdue');
export const isDue = (candidate: Candidate, { now }: Database): boolean => candidate.dueAt <= now;

const isArchiving = ({ stage }: Candidate): boolean => stage === 'archiving';

const quotesOperator = ({ evidence }: Candidate): boolean =>
  evidence.some(({ source }) => source === "The operator's log");

function isOperatorDown(candidate: Candidate, { now }: Database): boolean {
  return candidate.cause === 'OperatorUnavailable' && now - candidate.since >= MINUTE;
}

/** An operator also fails for reasons of its own, which an instance's trouble must not hide. */
function isAboutInstance({ cause, follows, evidence }: Candidate, { instance }: Candidate): boolean {
  if (cause === 'NoLeader') return follows === 'primary' && Boolean(instance?.isPrimary);
  if (cause !== 'OperatorError' || !instance) return false;
  const isNamed = evidence.some(({ text }) => text.split(/[^\w-]+/).includes(instance.name));
  return isNamed || follows === 'any instance' || (follows === 'primary' && instance.isPrimary);
}

/** Applied in this order. */
export const LINKS: Link[] = [
  {
    because: "another finding quotes the same error from the operator's log, and says what it holds up",
    root: (candidate, database) =>
      candidate.stage !== 'reconciliation' && quotesOperator(candidate) && isDue(candidate, database),
    symptom: (candidate, root) =>
      candidate.stage === 'reconciliation' &&
      Boolean(candidate.background) &&
      root.evidence.some(({ text }) => text === candidate.evidence[0]?.text),
  },
  {
    because: 'WAL that cannot be archived fills the disk',
    root: isArchiving,
    symptom: (candidate, root) =>
      candidate.cause === 'DiskFull' &&
      candidate.instance?.isPrimary !== false &&
      root.since < candidate.since,
    combined: (root, symptom) => `${symptom.what}, because WAL piles up while ${root.what}`,
    // Nothing that is mended takes effect until there is room to start.
    steps: (root, symptom) => inTurn(symptom, root),
  },
  {
    because: 'WAL that cannot be archived fills the disk',
    root: isArchiving,
    symptom: ({ resultsFrom }) => resultsFrom === 'archiving',
    combined: (root, symptom) => `${root.what}, so ${symptom.what}`,
    steps: (root, symptom) => [...root, ...onlyIf('you need more time', symptom)],
  },
  {
    because: 'WAL that a slot holds fills the disk',
    root: ({ stage }) => stage === 'slots',
    symptom: ({ resultsFrom }) => resultsFrom === 'slots',
    combined: (root) => root.what,
  },
  {
    because: 'WAL that a slot holds fills the disk',
    root: ({ stage }) => stage === 'slots',
    symptom: (candidate) => candidate.cause === 'DiskFull' && candidate.instance?.isPrimary !== false,
    combined: (root, symptom) => `${root.what.replace(/, so volume .*/, '')}, so ${symptom.what}`,
    steps: (root, symptom) => [
      ...symptom,
      ...root.filter(({ command }) => !command || !symptom.some((each) => each.command === command)),
    ],
  },
  {
    because: "the objects and the primary's statistics show the same",
    root: (candidate, database) => candidate.cause === 'SyncReplicasMissing' && isDue(candidate, database),
    symptom: is('SyncReplicasMissing'),
  },
  {
    because: 'a backup needs a working archive',
    root: (candidate, database) => isArchiving(candidate) && isDue(candidate, database),
    symptom: (candidate) => candidate.object.kind === 'Backup' || isAboutBackups(candidate),
  },
  {
    because: 'a schedule waits for the backup that is stuck',
    root: (candidate, database) => candidate.cause === 'BackupStuck' && isDue(candidate, database),
    symptom: is('BackupOverdue'),
  },
  {
    because: 'it waits for the operator, which is not running',
    root: isOperatorDown,
    symptom: (candidate) =>
      (isVague(candidate) &&
        !candidate.instance?.pod &&
        candidate.object.kind !== 'Job' &&
        candidate.object.kind !== 'Pod') ||
      is('FailoverStuck', 'BackupOverdue', 'BackupStuck')(candidate),
    combined: (root, symptom) =>
      symptom.cause === 'FailoverStuck' ? `${root.what}, so ${symptom.what}` : root.what,
  },
  {
    because: 'a switchover waits for the instance that is to take over',
    root: (candidate, database) =>
      candidate.instance !== undefined &&
      candidate.instance.name === database.switchover?.to &&
      !isVague(candidate) &&
      isDue(candidate, database),
    symptom: is('FailoverStuck'),
    combined: (root, symptom) => `${root.what}, so ${symptom.what}`,
  },
  {
    because:
      'the operator reports an unreachable pod when a node is lost or a certificate has expired, which is no network fault',
    root: (candidate, { now, certificates }) =>
      is('Evicted', 'NodeLost')(candidate) ||
      (candidate.cause === 'CertificateExpiring' && certificates.some(({ expiresAt }) => expiresAt <= now)),
    symptom: (candidate) => candidate.cause === 'NetworkBlocked' && !candidate.instance,
  },
  {
    because: "an instance shows more precisely what the operator's status says of the whole database",
    root: (candidate, database) =>
      Boolean(candidate.instance) && !isVague(candidate) && isDue(candidate, database),
    symptom: (candidate, root) =>
      !candidate.instance &&
      !candidate.background &&
      (candidate.cause === root.cause || isAboutInstance(candidate, root)),
  },
];
