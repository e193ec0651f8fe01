// Restarts that no change to the spec asked for.
import type { Evidence, Fix } from '../../../model/diagnosis.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import type { Revision } from '../../../model/objects.ts';
import { createdAt } from '../../../model/pods.ts';
import type { Database } from '../../../diagnosis/database.ts';
import { eventsAbout } from '../../../diagnosis/evidence.ts';
import type { DatabaseRule, RuleResult } from '../../../diagnosis/rule.ts';
import { quote, readOperatorLog } from '../../../diagnosis/wording.ts';
import { HOUR, instant, MINUTE } from '../../../text/time.ts';
import type { ZalandoSnapshot } from '../schemas.ts';
import { operatorVersion } from '../version.ts';

/** How long after the last such rollout the finding stands. */
const MEMORY = 3 * HOUR;
const ROLLOUTS_THAT_REPEAT = 3;
const NAMES_SHOWN = 12;
const BEGUN = 'Performing rolling update';
const DONE = 'Rolling update done - pods have been recreated';
/** The variables that the operator derives from spec.clone, spec.standby, spec.tls and the like. */
const FROM_THE_SPEC = /^(?:CLONE|STANDBY|SSL)_|^(?:SPILO_CONFIGURATION|ENABLE_PG_MON)$/;

type ZalandoDatabase = Database<ZalandoSnapshot>;
type Rollout = Pick<RuleResult, 'what' | 'evidence' | 'since' | 'advisory'>;

export const needlessRollout: DatabaseRule<ZalandoSnapshot> = (database) => {
  const [current, previous] = database.snapshot.revisions.toSorted((a, b) => b.revision - a.revision);
  const rollouts = [
    current && previous && variablesVanished(current, previous, database),
    current && previous && thereAndBack(current, previous, database),
    repeating(database),
  ].flatMap((rollout) => (rollout && database.now < rollout.since + MEMORY ? [rollout] : []));
  const rollout = rollouts.find(({ advisory }) => !advisory) ?? rollouts[0];
  if (!rollout || !database.hasServed) return undefined;
  return {
    ...rollout,
    cause: 'NeedlessRollout',
    object: { kind: 'StatefulSet', name: database.name },
    fix: adviceFor(database),
    until: rollout.since + MEMORY,
    background: true,
  };
};

function adviceFor(database: ZalandoDatabase): Fix[] {
  const version = operatorVersion(database.snapshot);
  const flaw = 'a Secret or ConfigMap that it fails to read for an empty one';
  const upgrade: Fix = {
    text: version
      ? `Upgrade the operator to 1.9.0 or later: ${version} takes ${flaw}.`
      : `If the operator is 1.8.0 to 1.8.2, upgrade it to 1.9.0 or later: it takes ${flaw}.`,
    risk: 'disruptive',
  };
  return [
    {
      ...readOperatorLog(database),
      text: `The lines of the operator's log that begin with "reason:" name what it found different.`,
    },
    ...(version === undefined || /^1\.8\./.test(version) ? [upgrade] : []),
    {
      text: "If a webhook or a policy changes that field on the StatefulSet, exempt the StatefulSet, or set the same value in the spec or the operator's configuration. If nothing does, the operator compares it wrongly: look for a release that mends that.",
      risk: 'change',
    },
  ];
}

function becameCurrentAt(revision: Revision): number {
  return Math.max(instant(revision.revisedAt), createdAt(revision));
}

/** Undefined where the resource does not tell. */
function isEditedSince({ snapshot: { resource } }: ZalandoDatabase, time: number): boolean | undefined {
  if (resource.metadata.generation === 1) return false;
  // The operator may take some minutes to act on an edit.
  return resource.editedAt ? instant(resource.editedAt) >= time - 15 * MINUTE : undefined;
}

/** The variables that `lesser` lacks, if that is all that tells the two apart and the spec does not name them. */
function lacking(lesser: Revision, fuller: Revision, { snapshot }: ZalandoDatabase): Revision['variables'] {
  const has = ({ variables }: Revision, name: string): boolean =>
    variables.some((variable) => variable.name === name);
  const isSubset = lesser.shape === fuller.shape && lesser.variables.every(({ name }) => has(fuller, name));
  return isSubset
    ? fuller.variables.filter(
        ({ name }) => !has(lesser, name) && !snapshot.resource.spec.env?.some((given) => given.name === name),
      )
    : [];
}

function listed(variables: Revision['variables'], { metadata }: Revision): Evidence {
  const names = variables.slice(0, NAMES_SHOWN).map(({ name }) => name);
  return {
    source: `ControllerRevision/${metadata.name}`,
    text: `lacks ${names.join(', ')}${variables.length > NAMES_SHOWN ? ' and more' : ''}`,
  };
}

function variablesVanished(
  current: Revision,
  previous: Revision,
  database: ZalandoDatabase,
): Rollout | undefined {
  const gone = lacking(current, previous, database);
  const since = becameCurrentAt(current);
  const isRunning = database.instances.some(
    ({ pod }) =>
      pod?.status.phase === 'Running' &&
      pod.metadata.labels?.['controller-revision-hash'] === current.metadata.name,
  );
  // Variables that someone took out of the spec look the same.
  if (gone.length === 0 || !isRunning || isEditedSince(database, since) !== false) return undefined;
  // A failed read takes all of a Secret's variables at once. Someone who means it takes one or two.
  const isWholeSecret = gone.some(
    ({ secret }) => secret && !current.variables.some((kept) => kept.secret === secret),
  );
  return {
    what: 'its pods were restarted without variables that they had, though the spec did not drop them',
    evidence: [listed(gone, current)],
    since,
    advisory: !isWholeSecret,
  };
}

/** A template that comes back reuses its revision, so the current one is older than the one before it. */
function thereAndBack(current: Revision, previous: Revision, database: ZalandoDatabase): Rollout | undefined {
  if (createdAt(current) >= createdAt(previous)) return undefined;
  const gone = lacking(previous, current, database);
  // No edit accounts for variables that the spec does not bring about. Any other change and its undoing take two.
  const mayBeEdited =
    gone.every(({ name }) => FROM_THE_SPEC.test(name)) &&
    database.snapshot.resource.metadata.generation !== 2 &&
    isEditedSince(database, becameCurrentAt(previous)) !== false;
  if (mayBeEdited) return undefined;
  const [event] = updates(database, BEGUN).filter(({ count }) => (count ?? 1) > 1);
  const returnedAt = Math.max(
    becameCurrentAt(current),
    becameCurrentAt(previous),
    event && !current.revisedAt ? lastSeen(event) : 0,
  );
  return {
    what: 'its pods were restarted for a change that nobody made to the spec and that was then undone',
    evidence: [
      ...(gone.length > 0 ? [listed(gone, previous)] : []),
      {
        source: `Revisions of StatefulSet/${database.name}`,
        text: `the pod template went from ${current.metadata.name} to ${previous.metadata.name} and back`,
      },
    ],
    since: returnedAt,
  };
}

function updates(database: ZalandoDatabase, text: string): ZalandoDatabase['snapshot']['events'] {
  return eventsAbout(database, database.ref.kind, database.snapshot.resource, 'Update').filter(
    ({ message }) => message === text,
  );
}

/** A rollout that fails is begun again at each sync, and restarts nothing. */
function completed(database: ZalandoDatabase, since: number): number {
  const [done] = updates(database, DONE);
  if (done) return done.count ?? 1;
  const areAllNew = database.instances.every(({ pod }) => pod && createdAt(pod) >= since);
  return areAllNew && database.operator.claimsHealthy ? Infinity : 0;
}

function repeating(database: ZalandoDatabase): Rollout | undefined {
  const { snapshot, now } = database;
  const made = snapshot.revisions
    .filter(({ revision }) => revision > 1)
    .map(createdAt)
    .filter((time) => now - time < MEMORY);
  const [event] = updates(database, BEGUN);
  const began = instant(event?.firstTimestamp);
  // An Event goes on counting for as long as the operator runs, so only its rate tells.
  const begun = event?.count && lastSeen(event) - began <= (event.count - 1) * HOUR ? event.count : 0;
  const told = Math.min(begun, completed(database, began));
  const count = Math.max(made.length, told);
  const edits = (snapshot.resource.metadata.generation ?? Infinity) - 1;
  const isEdited = isEditedSince(database, told > made.length ? began : Math.min(...made));
  if ((isEdited === false ? count : count - edits) < ROLLOUTS_THAT_REPEAT) return undefined;
  return {
    what: 'the operator restarts its pods again and again, though the spec does not change',
    evidence: [
      event
        ? quote(event)
        : { source: `Revisions of StatefulSet/${database.name}`, text: 'new ones keep appearing' },
    ],
    since: Math.max(...made, event ? lastSeen(event) : 0),
  };
}
