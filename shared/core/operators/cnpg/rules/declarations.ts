// Roles, tablespaces, Databases, Publications and Subscriptions that the primary cannot apply.
import type { Database } from '../../../diagnosis/database.ts';
import { forDatabase, type RuleResult } from '../../../diagnosis/rule.ts';
import { ongoing, readyLogOf } from '../../../diagnosis/spells.ts';
import { createMissing, OBJECT_NAME } from '../../../diagnosis/steps/references.ts';
import { step } from '../../../diagnosis/steps/spec.ts';
import { kubectl, patchCommand, refTo, shellQuoted } from '../../../diagnosis/wording.ts';
import type { Cause } from '../../../model/causes.ts';
import type { Evidence, Fix, ObjectRef } from '../../../model/diagnosis.ts';
import { name as objectName } from '../../../model/fields.ts';
import { createdAt, unreadySince } from '../../../model/pods.ts';
import { instant, MINUTE } from '../../../text/time.ts';
import { wakeOperator } from '../recipes/restart.ts';
import type { CnpgSnapshot, Declaration } from '../schemas.ts';

interface Failure {
  /** Such as `role reader`. */
  subject: string;
  object: ObjectRef;
  evidence: Evidence;
  /** Where it is declared, as advice names the place. */
  place: string;
  editedAt: number;
  readyLog?: RuleResult['readyLog'];
  /** For a role. */
  login?: { user?: string | null; secret?: string | null };
}

const SHOWN = 3;
const RETRIED_IN_VAIN = 5 * MINUTE;
/** Only such names go from an error into SQL. */
const IDENTIFIER = String.raw`([A-Za-z_][\w-]{0,62})`;

export const declarationRules = [
  forDatabase<CnpgSnapshot>('roles', (database) =>
    report(
      'RoleNotReconciled',
      [...managedRoles(database), ...failed('DatabaseRole', database.snapshot.databaseRoles)],
      database,
    ),
  ),
  forDatabase<CnpgSnapshot>('declared objects', (database) => {
    const { databases, publications, subscriptions } = database.snapshot;
    const failures = [
      ...tablespaces(database),
      ...failed('Database', databases),
      ...failed('Publication', publications),
      ...failed('Subscription', subscriptions),
    ];
    return report('DatabaseNotReconciled', failures, database);
  }),
];

function report(cause: Cause, failures: Failure[], database: Database): RuleResult | undefined {
  const [first] = failures;
  // A replica cluster applies none of them, and may still show an error from its time as the primary.
  if (!first || !database.hasServed || database.isStandby) return undefined;
  const primary = database.instances.find(({ isPrimary }) => isPrimary)?.pod;
  return {
    cause,
    object: first.object,
    what: `${first.subject} cannot be applied${failures.length > 1 ? ', nor can others' : ''}`,
    evidence: failures.slice(0, SHOWN).map(({ evidence }) => evidence),
    fix: stepsFor(first, database),
    since: Math.max(first.editedAt, primary ? unreadySince(primary) : 0),
    undated: true,
    readyLog: first.readyLog,
    background: true,
  };
}

function ofCluster(
  { ref, snapshot: { resource } }: Database,
  subject: string,
  field: string,
  text: string,
): Failure {
  return {
    subject,
    object: ref,
    evidence: { source: `Status of ${ref.kind}/${ref.name}`, text },
    place: `the Cluster's spec.${field}`,
    editedAt: Math.max(createdAt(resource), instant(resource.editedAt)),
  };
}

/** An error stays in the status until some role is next pending, so it counts only while its own role is. */
function managedRoles(database: Database<CnpgSnapshot>): Failure[] {
  const { spec, status } = database.snapshot.resource;
  const { byStatus, cannotReconcile } = status.managedRolesStatus ?? {};
  const missingSecrets = status.secretsResourceVersion?.managedRoleSecretVersion ?? {};
  const log = readyLogOf(database.instances.find(({ isPrimary }) => isPrimary)?.pod, database);
  const logged = log && ongoing(database, log, 'roles');
  const retries = log && ongoing(database, log, 'role retries');
  return (spec.managed?.roles ?? []).flatMap(({ name, ensure, passwordSecret }) => {
    const [, errors] = Object.entries(cannotReconcile ?? {}).find(([role]) => role === name) ?? [];
    const isPending = !byStatus || byStatus['pending-reconciliation']?.includes(name);
    const secret = passwordSecret?.name;
    const failure = (text: string): Failure => ({
      ...ofCluster(database, `role ${name}`, 'managed.roles', text),
      login: { user: name, secret },
    });
    if (isPending && errors?.[0]) return failure(errors[0]);
    // Some operators call the role reconciled all the same, and leave it without a password.
    if (secret && ensure !== 'absent' && Object.hasOwn(missingSecrets, secret))
      return failure(`secret "${secret}" not found: secretsResourceVersion has no version for it`);
    if (!isPending) return [];
    // An error that the operator does not expect never reaches the status.
    const [evidence] = byStatus && logged?.line.includes(` role ${name} `) ? logged.evidence : [];
    const readyLog = log && { pod: log.pod, container: log.container };
    if (evidence) return { ...failure(''), evidence, readyLog };
    // The status alone may be stale: it is rewritten only when something else changes.
    return byStatus && retries && (retries.seenUntil ?? 0) - retries.since >= RETRIED_IN_VAIN
      ? { ...failure(`role ${name} stays pending, although it is applied again and again`), readyLog }
      : [];
  });
}

/** A new tablespace fails until the rollout that mounts its volume has reached the primary. */
function tablespaces(database: Database<CnpgSnapshot>): Failure[] {
  if (!database.operator.claimsHealthy) return [];
  return (database.snapshot.resource.status.tablespacesStatus ?? []).flatMap(({ name, state, error }) =>
    error && state !== 'reconciled' ? ofCluster(database, `tablespace ${name}`, 'tablespaces', error) : [],
  );
}

function failed(kind: string, all: Declaration[]): Failure[] {
  return all.map((declaration) => {
    const { metadata, spec, status, editedAt } = declaration;
    // For a schema or an extension, the Database's own message says only that one of them failed.
    const [item] = [status.extensions, status.schemas, status.fdws, status.servers].flatMap(
      (items) => items ?? [],
    );
    const text =
      item?.message && /object reconciliation failed/.test(status.message ?? '')
        ? `${item.name}: ${item.message}`
        : status.message;
    return {
      subject: `${kind} ${metadata.name}`,
      object: refTo(kind, declaration),
      evidence: { source: `Status of ${kind}/${metadata.name}`, text: text ?? 'not applied' },
      place: `${kind} ${metadata.name}`,
      editedAt: Math.max(createdAt(declaration), instant(editedAt)),
      login: kind === 'DatabaseRole' ? { user: spec.name, secret: spec.passwordSecret?.name } : undefined,
    };
  });
}

/** By SQLSTATE where the message has one, and otherwise by its wording. The first that matches wins. */
const ADVICE: [RegExp, string][] = [
  [
    /extension .{1,70} is not available|could not open extension control file/,
    'Use an image that has the extension, or take it out of PLACE.',
  ],
  [
    /stays pending/,
    'Find the attribute in which pg_roles differs from PLACE, and set it by hand with ALTER ROLE.',
  ],
  [/is already managed by/, 'Declare it once only: remove it from PLACE, or from the other object.'],
  [
    /could not connect to the publisher|SQLSTATE 08/,
    "Correct the publisher's address and login in the Cluster's spec.externalClusters, and let the pods reach it.",
  ],
  [/externalCluster .{1,300} not declared/, "Add the publisher to the Cluster's spec.externalClusters."],
  [
    /relation .{1,140} does not exist|SQLSTATE 42P01/,
    'Create the table that the error names, or take it out of PLACE. Replication copies no schema.',
  ],
  [
    /objects depend on it|owner of |SQLSTATE 2BP01/,
    'Hand what the role owns to another with REASSIGN OWNED, and then run DROP OWNED, in each database.',
  ],
  [
    /being accessed by other users|SQLSTATE 55006/,
    'End the sessions that use the database that the error names.',
  ],
];

function stepsFor({ evidence: { text }, object, place, login }: Failure, database: Database): Fix[] {
  const [, missingSecret] = new RegExp(`[Ss]ecrets? "${OBJECT_NAME}" not found`).exec(text) ?? [];
  const secret = objectName.safeParse(login?.secret).data;
  const reload = (name: string): Fix =>
    step(
      'change',
      'Label the Secret, so that the operator passes it on now.',
      kubectl(database, `label --overwrite secret ${name} cnpg.io/reload=true`),
    );
  if (missingSecret) return [...createMissing('Secret', missingSecret, database), reload(missingSecret)];
  if (secret && /username|password key/.test(text)) {
    const username = new RegExp(`^${IDENTIFIER}$`).exec(login?.user ?? '')?.[0] ?? '<USER>';
    const stringData = text.includes('password key') ? { password: '<PASSWORD>' } : { username };
    return [
      step(
        'change',
        `Give Secret ${secret} the role's name as its username, and a password.`,
        patchCommand(database, 'secret', secret, { stringData }),
      ),
      reload(secret),
    ];
  }

  // The primary retries the other kinds by itself, and a managed role only when the Cluster changes.
  const again =
    login && object === database.ref
      ? wakeOperator(database).map((wake) => ({
          ...wake,
          text: 'Have the primary try again. Any new annotation does that.',
        }))
      : [];
  const [, kind, name] = new RegExp(`\\b(role|database) "${IDENTIFIER}" does not exist`).exec(text) ?? [];
  const primary = database.instances.find(({ isPrimary }) => isPrimary);
  if (kind && name && primary && !text.includes('publisher')) {
    const sql = shellQuoted(`create ${kind} "${name}"`);
    return [
      step(
        'change',
        `Create ${kind} ${name}.`,
        kubectl(database, `exec ${primary.name} -c ${database.container} -- psql -c ${sql}`),
      ),
      step('change', `Or correct the name in ${place}.`),
      ...again,
    ];
  }
  const [, advice = 'Correct what the error names in PLACE.'] =
    ADVICE.find(([pattern]) => pattern.test(text)) ?? [];
  return [step('change', advice.replace('PLACE', place)), ...again];
}
