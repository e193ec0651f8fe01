// Restarts that no change to the spec asked for.
import type { Evidence } from '../../../model/diagnosis.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import type { Revision } from '../../../model/objects.ts';
import { createdAt } from '../../../model/pods.ts';
import type { Database } from '../../../diagnosis/database.ts';
import { eventsAbout } from '../../../diagnosis/evidence.ts';
import type { DatabaseRule, RuleResult } from '../../../diagnosis/rule.ts';
import { kubectl, quote, readOperatorLog } from '../../../diagnosis/wording.ts';
import { HOUR, instant, MINUTE } from '../../../text/time.ts';
import type { ZalandoSnapshot } from '../schemas.ts';

/** How long after the last such rollout the finding stands. */
const MEMORY = 3 * HOUR;
const ROLLOUTS_THAT_REPEAT = 3;
const NAMES_SHOWN = 12;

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
    fix: [
      {
        ...readOperatorLog(database),
        text: "The operator's log says why it rolled the pods. Versions 1.8.0 to 1.8.2 take a Secret or ConfigMap that they fail to read for an empty one: upgrade to 1.9.0 or later.",
      },
      {
        risk: 'read',
        text: 'See the revisions.',
        command: kubectl(database, `rollout history statefulset/${database.name}`),
      },
    ],

    until: rollout.since + MEMORY,
    background: true,
  };
};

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
  const isEdited = isEditedSince(database, since);
  if (gone.length === 0 || !isRunning || isEdited) return undefined;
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
  if (isEditedSince(database, becameCurrentAt(previous)) ?? gone.length === 0) return undefined;
  const [event] = rollingUpdates(database).filter(({ count }) => (count ?? 1) > 1);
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

function rollingUpdates(database: ZalandoDatabase): ZalandoDatabase['snapshot']['events'] {
  return eventsAbout(database, database.ref.kind, database.snapshot.resource, 'Update').filter(
    ({ message }) => message === 'Performing rolling update',
  );
}

function repeating(database: ZalandoDatabase): Rollout | undefined {
  const { snapshot, now } = database;
  const made = snapshot.revisions
    .filter(({ revision }) => revision > 1)
    .map(createdAt)
    .filter((time) => now - time < MEMORY);
  const [event] = rollingUpdates(database);
  const began = instant(event?.firstTimestamp);
  // An Event goes on counting for as long as the operator runs, so only its rate tells.
  const told = event?.count && lastSeen(event) - began <= (event.count - 1) * HOUR ? event.count : 0;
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
