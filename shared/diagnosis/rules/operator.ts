// Trouble with the database as a whole.
import type { Cause, Fix } from '../../contracts/diagnosis.ts';
import type { Database } from '../../operators/model.ts';
import { recogniseRefusal } from '../refusals.ts';
import type { DatabaseRule } from '../suspicion.ts';
import { editDatabase, kubectl, operatorSays, readOperatorLog } from '../wording.ts';

export const storageLost: DatabaseRule = (database) => {
  const { snapshot, operator, ref } = database;
  const reported = operator.error?.cause === 'StorageLost' ? operator.error.text : undefined;
  const hasNoClaims = snapshot.unread.claims ? Boolean(reported) : snapshot.claims.length === 0;
  if (!hasNoClaims || database.instances.some(({ pod }) => pod) || !(database.hasServed || reported))
    return undefined;
  return {
    cause: 'StorageLost',
    object: ref,
    what: 'none of its PersistentVolumeClaims is left',
    evidence: reported
      ? [{ source: `Phase of ${ref.kind}/${ref.name}`, text: reported }]
      : operatorSays(database),
    fix: [
      {
        text: 'Look for retained volumes that still hold the data.',
        command: 'kubectl get persistentvolumes',
      },
      {
        text: 'Otherwise restore from a backup into a new cluster.',
        command: kubectl(database, 'get backups.postgresql.cnpg.io'),
      },
    ],
    since: database.progressedAt,
    grace: reported ? 0 : undefined,
    provisioning: true,
    terminal: 'data',
    inferred: true,
  };
};

function meaningOf(cause: Cause, database: Database): { what: string; fix: Fix[] } {
  switch (cause) {
    case 'PluginUnavailable':
      return {
        what: 'the operator cannot use a plugin that it names',
        fix: [
          editDatabase(
            database,
            "Install the plugin in the operator's namespace, or correct its name in spec.plugins.",
          ),
        ],
      };
    case 'NetworkBlocked':
      return {
        what: 'the operator cannot reach its pods',
        fix: [
          {
            text: 'Let the operator reach port 8000 of the pods.',
            command: kubectl(database, 'get networkpolicies'),
          },
        ],
      };
    case 'InvalidConfiguration':
      return {
        what: 'the operator rejects its definition',
        fix: [editDatabase(database, 'Correct what the operator names.')],
      };
    default:
      return { what: 'the operator reports an error', fix: [readOperatorLog(database)] };
  }
}

export const operatorError: DatabaseRule = (database) => {
  const { operator, ref } = database;
  if (!operator.error || operator.error.cause === 'StorageLost' || operator.suspended) return undefined;
  const { cause, text, since } = operator.error;
  const common = {
    object: ref,
    evidence: [{ source: `Phase of ${ref.kind}/${ref.name}`, text }],
    since,
    provisioning: !database.hasServed,
  };
  const refusal = cause === 'OperatorError' ? recogniseRefusal(text, database) : undefined;
  if (!refusal) return { ...common, cause, ...meaningOf(cause, database) };
  const { because, ...verdict } = refusal;
  return { ...common, ...verdict, what: `the operator cannot create one of its objects, because ${because}` };
};

export const handoverStuck: DatabaseRule = (database) => {
  const { handover, ref } = database;
  if (!handover) return undefined;
  return {
    cause: 'FailoverStuck',
    object: ref,
    what: handover.to
      ? `the change of primary from ${handover.from} to ${handover.to} does not finish`
      : `no instance has been chosen to take over from ${handover.from}`,
    evidence: operatorSays(database),
    fix: [
      ...(handover.to
        ? [
            {
              text: `See what ${handover.to} is waiting for.`,
              command: kubectl(database, `logs ${handover.to} -c ${database.container}`),
            },
          ]
        : []),
      readOperatorLog(database),
    ],
    since: handover.since,
  };
};
