// Which trouble brings about which, across instances and the database as a whole.
import type { Cause } from '../contracts/diagnosis.ts';
import type { Database } from '../operators/model.ts';
import { MINUTE } from '../text/time.ts';
import type { Charge } from './suspicion.ts';

interface Link {
  root: (charge: Charge, database: Database) => boolean;
  symptom: (charge: Charge, root: Charge) => boolean;
  /** Where the symptom is what hurts, the root takes its place and its urgency, in these words. */
  combined?: (root: Charge, symptom: Charge) => string;
}

const is =
  (...causes: Cause[]) =>
  ({ cause }: Charge): boolean =>
    causes.includes(cause);

const isVague = is('InstancesNotReady', 'ProvisioningStalled');
const isAboutBackups = is('BackupFailed', 'BackupStuck', 'BackupOverdue');
const isDue = (charge: Charge, { now }: Database): boolean => charge.dueAt <= now;

function isArchiving(charge: Charge, { archivingFailure }: Database): boolean {
  return (
    Boolean(charge.background) && charge.object.kind !== 'Backup' && charge.since === archivingFailure?.since
  );
}

function isOperatorDown(charge: Charge, { now }: Database): boolean {
  return charge.cause === 'OperatorUnavailable' && now - charge.since >= MINUTE;
}

/** An operator also fails for reasons of its own, which an instance's trouble must not hide. */
function isAboutInstance({ cause, follows, evidence }: Charge, { instance }: Charge): boolean {
  if (cause !== 'OperatorError' || !instance) return false;
  const isNamed = evidence.some(({ text }) => text.split(/[^\w-]+/).includes(instance.name));
  return isNamed || follows === 'any instance' || (follows === 'primary' && instance.isPrimary);
}

const links: Link[] = [
  {
    root: isArchiving,
    symptom: (charge, root) =>
      charge.cause === 'DiskFull' && charge.instance?.isPrimary !== false && root.since < charge.since,
    combined: (root, symptom) => `${symptom.what}, because WAL piles up while ${root.what}`,
  },
  {
    root: (charge, database) => isArchiving(charge, database) && isDue(charge, database),
    symptom: (charge) => charge.object.kind === 'Backup' || isAboutBackups(charge),
  },
  {
    root: (charge, database) => charge.cause === 'BackupStuck' && isDue(charge, database),
    symptom: is('BackupOverdue'),
  },
  {
    root: isOperatorDown,
    symptom: (charge) =>
      (isVague(charge) &&
        !charge.instance?.pod &&
        charge.object.kind !== 'Job' &&
        charge.object.kind !== 'Pod') ||
      is('FailoverStuck', 'BackupOverdue', 'BackupStuck')(charge),
    combined: (root, symptom) =>
      symptom.cause === 'FailoverStuck' ? `${root.what}, so ${symptom.what}` : root.what,
  },
  // The operator says only that it cannot reach a pod.
  {
    root: (charge, { now, certificates }) =>
      is('Evicted', 'NodeLost')(charge) ||
      (charge.cause === 'CertificateExpiring' && certificates.some(({ expiresAt }) => expiresAt <= now)),
    symptom: (charge) => charge.cause === 'NetworkBlocked' && !charge.instance,
  },
  // An instance says more precisely what the operator's status says of the whole.
  {
    root: (charge, database) => Boolean(charge.instance) && !isVague(charge) && isDue(charge, database),
    symptom: (charge, root) =>
      !charge.instance &&
      !charge.background &&
      (charge.cause === root.cause || isAboutInstance(charge, root)),
  },
];

/** Folds symptoms into their roots. The primary's own trouble leads, then the database's, then the replicas'. */
export function inCausalOrder(charges: Charge[], database: Database): Charge[] {
  const rank = (of: Charge): number =>
    of.background ? 6 : !of.instance ? 1 : (of.instance.isPrimary ? 0 : 3) + (isVague(of) ? 2 : 0);
  const sorted = (all: Charge[]): Charge[] => all.toSorted((a, b) => rank(a) - rank(b));
  return sorted(links.reduce((all, link) => fold(all, link, database), sorted(charges)));
}

function fold(charges: Charge[], link: Link, database: Database): Charge[] {
  const root = charges.find((charge) => link.root(charge, database));
  const symptoms = root ? charges.filter((charge) => charge !== root && link.symptom(charge, root)) : [];
  const symptom = symptoms.find((charge) => isDue(charge, database));
  if (!root || (link.combined && !symptom)) return charges;
  const folded: Charge =
    link.combined && symptom
      ? {
          ...symptom,
          cause: root.cause,
          object: root.object,
          what: link.combined(root, symptom),
          evidence: [...root.evidence, ...symptom.evidence],
          fix: symptom.cause === 'DiskFull' ? [...root.fix, ...symptom.fix] : root.fix,
          logs: [...(symptom.logs ?? []), ...(root.logs ?? [])],
          operatorLogAt: undefined,
        }
      : root;
  return charges.flatMap((charge) =>
    charge === root ? [folded] : symptoms.includes(charge) ? [] : [charge],
  );
}
