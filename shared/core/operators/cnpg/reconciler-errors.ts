// Why the operator's pass over a Cluster fails or waits. It says so in its log, and for its first steps in the phase.
import type { Database, OperatorFailure } from '../../diagnosis/database.ts';
import { allowExpansion } from '../../diagnosis/rules/resize.ts';
import { OBJECT_NAME } from '../../diagnosis/steps/references.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import { kubectl, patchCommand } from '../../diagnosis/wording.ts';
import type { Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import { name as objectName } from '../../model/fields.ts';
import { typeOf } from '../../model/kinds.ts';
import { claimsBehind } from './claims-behind.ts';
import { quoteLine, unansweredIn } from './operator-log.ts';
import { clusterOf } from './recipes/cluster.ts';
import { admitOperator } from './recipes/network.ts';
import { wakeOperator } from './recipes/restart.ts';
import { BACKUPS, type CnpgSnapshot } from './schemas.ts';

export interface ReconcilerError {
  cause: Cause;
  pattern: RegExp;
  what: string;
  /** `name` is what the pattern captured. */
  steps(database: Database, name: string | undefined): Fix[];
  /** The objects show it mended, so a short silence in the log is enough. */
  seemsOver?(database: Database): boolean;
}

const change = (text: string) => (): Fix[] => [step('change', text)];

export const PLUGIN_UNUSABLE: Meaning = {
  cause: 'PluginUnavailable',
  what: 'the operator cannot use a plugin that it names',
  steps: (database) => [
    step(
      'change',
      "Get the plugin running in the operator's namespace, with certificates that it and the operator both accept, or correct its name in spec.plugins.",
    ),
    step(
      'read',
      'See which plugins the operator can find.',
      'kubectl get services -A -l cnpg.io/pluginName -L cnpg.io/pluginName',
    ),
    ...wakeOperator(database),
  ],
};

/** The first that matches wins. */
const ERRORS: ReconcilerError[] = [
  {
    ...PLUGIN_UNUSABLE,
    // A certificate that fails in these steps is the plugin's, and not the database's.
    pattern: /while getting plugin connection|while querying plugin |[Uu]nknown plugin/,
  },
  {
    cause: 'CertificateExpiring',
    pattern: /x509: certificate has expired or is not yet valid/,
    what: 'the operator meets a certificate that is not valid at this time',
    steps: change(
      "Renew the certificate in its Secret, and label that cnpg.io/reload. If it is not yet valid, correct the nodes' clocks.",
    ),
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /Pod status: .{0,300}(?:x509|tls): /,
    what: "the operator does not trust its instances' certificate",
    steps: (database) => [
      step(
        'change',
        `Give spec.certificates a server certificate for ${database.name}-rw, and the CA that signed it. Label both Secrets cnpg.io/reload.`,
      ),
    ],
  },
  {
    cause: 'NetworkBlocked',
    pattern:
      /Pod status: (?:Get|Post) .{0,300}(?:dial tcp|i\/o timeout|deadline exceeded|Client\.Timeout|connection reset|EOF$)/,
    what: 'the operator cannot reach port 8000 of its pods',
    steps: admitOperator,
  },
  {
    cause: 'ResizeStuck',
    pattern: new RegExp(`persistentvolumeclaims "${OBJECT_NAME}" is forbidden: only dynamically provisioned`),
    what: 'its storage class does not let the operator enlarge a claim',
    seemsOver: (database) => database.snapshot.claims.length > 0 && claimsBehind(database).length === 0,
    steps: (database, claim) => [
      allowExpansion(
        database.snapshot.claims.find(({ metadata }) => metadata.name === claim) ?? { spec: {} },
      ),
      ...wakeOperator(database),
      step(
        'change',
        'If the driver cannot, name a class that can in the spec and replace the instances one at a time, the primary last.',
      ),
    ],
  },
  {
    cause: 'InvalidConfiguration',
    // The server's and the replicas' certificates fail under the name of their step. A pooler's fails bare.
    pattern: /(?:objects|error): missing ca\.key secret data/,
    what: "the operator cannot sign the pooler's certificate, because the client CA has no key",
    steps: supplyCaKey,
  },
  {
    cause: 'InvalidConfiguration',
    pattern:
      /missing (?:ca|tls)\.(?:crt|key) secret data|invalid (?:private|public) key PEM|invalid CA certificates|failed to verify certificate|tls: (?:failed to find|private key does not match)/,
    what: 'the operator cannot use a Secret that spec.certificates names',
    steps: (database) => [
      step(
        'change',
        "Put in PEM form ca.crt into each CA's Secret, and tls.crt and tls.key, signed by that CA, into each certificate's. A CA that is to sign a certificate needs ca.key too.",
      ),
      ...wakeOperator(database),
    ],
  },
  {
    cause: 'InvalidConfiguration',
    pattern: new RegExp(`refusing to reconcile service: ${OBJECT_NAME}, not owned`),
    what: 'a Service that it needs belongs to something else',
    steps: (database, service) => [
      step(
        'disruptive',
        'If nothing else needs that Service, delete it, and the operator makes its own.',
        kubectl(database, `delete service ${service ?? ''}`),
      ),
      ...wakeOperator(database),
    ],
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /refusing to adopt/,
    what: 'an object that it needs belongs to something else',
    steps: (database) => [
      step(
        'change',
        'Find out what made the object that the error names. If it is left from an earlier Cluster, delete it.',
      ),
      ...wakeOperator(database),
    ],
  },
  {
    cause: 'AdmissionDenied',
    pattern:
      /forbidden: User "[^"]{1,300}" cannot |attempting to grant RBAC permissions not currently held|cannot set blockOwnerDeletion/,
    what: 'the operator lacks a permission',
    steps: (database) => [
      step(
        'change',
        "Grant the operator's ServiceAccount what the error names: apply the RBAC that belongs to its version.",
      ),
      ...wakeOperator(database),
    ],
  },
  {
    cause: 'RestoreFailed',
    pattern: /source backup object is not completed/,
    what: 'the Backup that it is to be restored from has not completed',
    steps: (database) => [
      step('read', 'Find a Backup that has completed.', kubectl(database, `get ${typeOf(BACKUPS)}`)),
      step(
        'change',
        'Restore from that one.',
        patchCommand(database, database.resourceType, database.name, {
          spec: { bootstrap: { recovery: { backup: { name: '<BACKUP>' } } } },
        }),
      ),
    ],
  },
  {
    cause: 'RestoreFailed',
    pattern: /Volume snapshots verification failed/,
    what: 'the volume snapshots that it is to be restored from are missing or do not belong together',
    steps: change(
      'Name in spec.bootstrap.recovery.volumeSnapshots the data and WAL snapshots of one backup, in this namespace.',
    ),
  },
  {
    cause: 'ReplicationBroken',
    pattern: /chosen new primary is still not connected/,
    what: 'its rollout waits for a replica that does not stream from the primary',
    steps: (database) => [
      step(
        'read',
        'See which replica is missing here.',
        psql(database, 'select application_name, state from pg_stat_replication'),
      ),
      step('change', "Mend what that replica's log names. The rollout then goes on by itself."),
    ],
  },
  {
    cause: 'FailoverStuck',
    pattern: /Waiting for all WAL receivers to be down/,
    what: 'no replica is promoted while one still streams from the old primary',
    steps: (database) => [
      step(
        'disruptive',
        'Stop the old primary. Its volume stays.',
        kubectl(database, `delete pod ${primaryOf(database)}`),
      ),
    ],
  },
];

export interface Meaning {
  cause: Cause;
  what: string;
  steps(database: Database): Fix[];
  seemsOver?(database: Database): boolean;
}

export function meaningOf(text: string): Meaning | undefined {
  const error = ERRORS.find(({ pattern }) => pattern.test(text));
  return error && { ...error, steps: (database) => error.steps(database, error.pattern.exec(text)?.[1]) };
}

/** A phase holds the error of the first steps, and for unreachable pods only a guess, which the log can correct. */
export function refine(
  failure: OperatorFailure | undefined,
  snapshot: CnpgSnapshot,
): OperatorFailure | undefined {
  if (failure?.cause !== 'OperatorError' && failure?.cause !== 'NetworkBlocked') return failure;
  const isGuess = failure.cause === 'NetworkBlocked';
  const logged = isGuess ? unansweredIn(snapshot).slice(0, 1).map(quoteLine) : undefined;
  const meaning = meaningOf(logged?.[0]?.text ?? failure.text);
  if (meaning)
    return {
      ...failure,
      cause: meaning.cause,
      logged,
      explain: (database) => ({ what: meaning.what, fix: meaning.steps(database) }),
    };
  return isGuess
    ? {
        ...failure,
        logged,
        explain: (database) => ({ what: 'the operator cannot reach its pods', fix: admitOperator(database) }),
      }
    : failure;
}

function primaryOf({ instances }: Database): string {
  return instances.find(({ isPrimary }) => isPrimary)?.name ?? "'<PRIMARY>'";
}

function psql(database: Database, sql: string): string {
  return kubectl(database, `exec ${primaryOf(database)} -c ${database.container} -- psql -c '${sql}'`);
}

function supplyCaKey(database: Database): Fix[] {
  const secret =
    objectName.safeParse(clusterOf(database).spec.certificates?.clientCASecret).data ?? `${database.name}-ca`;
  return [
    step(
      'change',
      'Give the pooler a certificate of your own for the user cnpg_pooler_pgbouncer, signed by the client CA.',
      kubectl(
        database,
        `create secret tls ${database.name}-pooler --cert='<CERTIFICATE_FILE>' --key='<KEY_FILE>'`,
      ),
    ),
    step(
      'change',
      `Or add the CA's key to Secret ${secret}.`,
      kubectl(
        database,
        `patch secret ${secret} --type=merge -p '{"data":{"ca.key":"'"$(base64 < '<CA_KEY_FILE>' | tr -d '\\n')"'"}}'`,
      ),
    ),
    ...wakeOperator(database),
  ];
}
