// The edits shortly before a database's trouble.
import type { Change, Edit, FieldChange, Finding } from '../model/diagnosis.ts';
import type { Pod } from '../model/objects.ts';
import { createdAt, specOf } from '../model/pods.ts';
import { objectsIn } from '../model/snapshot.ts';
import type { Database } from '../diagnosis/database.ts';
import { parseQuantity } from '../diagnosis/quota/quantity.ts';
import { HOUR, instant, SECOND } from '../text/time.ts';
import { editOf } from './edits.ts';

const SHORTLY = HOUR;
/** An edit is dated by the API server's clock, and a crash by a node's. */
const CLOCK_TOLERANCE = 5 * SECOND;
const CHANGES_KEPT = 10;

/** Newest first. Undefined if there are none, or nothing is wrong. */
export function changesBefore(findings: Finding[], database: Database): Change[] | undefined {
  const troubles = findings.filter(({ severity }) => severity !== 'info');
  if (troubles.length === 0) return undefined;
  const starts = troubles.map(({ since }) => (since ? instant(since) : database.now));
  const isShortlyBefore = ({ time }: Change): boolean =>
    starts.some((start) => instant(time) >= start - SHORTLY && instant(time) <= start + CLOCK_TOLERANCE);
  const changes = [...ofResource(database), ...ofObjects(troubles, database)]
    .filter(isShortlyBefore)
    .sort((a, b) => instant(b.time) - instant(a.time))
    .slice(0, CHANGES_KEPT);
  return changes.length > 0 ? changes : undefined;
}

/** A watcher has compared each version with the last. For the time before, there is only what the objects tell. */
function ofResource(database: Database): Change[] {
  const { resource, witnessed } = database.snapshot;
  const { edits: seen = [], watchedSince } = witnessed;
  const earlier = (resource.edits ?? []).filter(
    ({ time }) =>
      instant(time) > createdAt(resource) &&
      (!watchedSince || instant(time) <= instant(watchedSince)) &&
      !seen.some((edit) => edit.time === time),
  );
  const told = earlier.flatMap((edit): Edit[] => {
    const shown = shownByPods(edit, database).filter(
      ({ field }) => editOf(field, resource.edits ?? []) === edit,
    );
    return shown.length > 0
      ? shown.map((each) => ({ time: edit.time, manager: edit.manager, ...each }))
      : [edit];
  });
  return [...seen, ...told].map(({ time, manager, ...rest }) => ({
    time,
    manager,
    object: database.ref,
    ...rest,
  }));
}

/** A rollout stops at the first pod that fails, so the others still have the image and resources from before the edit. */
function shownByPods({ time }: Edit, database: Database): FieldChange[] {
  const { resources, image } = database.recipes.specified?.(database) ?? {};
  const pods = database.instances.flatMap(({ pod }) => pod ?? []).sort((a, b) => createdAt(b) - createdAt(a));
  const older = pods.find((pod) => createdAt(pod) < instant(time));
  const newer = pods.find((pod) => createdAt(pod) >= instant(time));
  const containerOf = (pod: Pod | undefined): ReturnType<typeof specOf> =>
    pod && specOf(pod, database.container);
  const { spec = {} } = database.snapshot.resource as { spec?: object };
  const imageField = Object.entries(spec).find(([, value]) => value === image)?.[0];

  const fields = [
    ...(image && imageField
      ? [{ field: `spec.${imageField}`, to: image, of: (pod?: Pod) => containerOf(pod)?.image }]
      : []),
    ...(['requests', 'limits'] as const).flatMap((kind) =>
      Object.entries(resources?.[kind] ?? {}).map(([name, to]) => ({
        field: `spec.resources.${kind}.${name}`,
        to,
        of: (pod?: Pod) => containerOf(pod)?.resources?.[kind]?.[name],
      })),
    ),
  ];
  return fields.flatMap(({ field, to, of }) => {
    const from = of(older);
    // An operator or a webhook may give every pod another value than the spec's, as with a registry's mirror.
    const isNew = newer
      ? isSame(of(newer), to)
      : !field.endsWith(`.${imageField ?? ''}`) || !from?.endsWith(tagOf(to));
    return from && isNew && !isSame(from, to) ? [{ field, from, to }] : [];
  });
}

function tagOf(image: string): string {
  return image.slice(image.lastIndexOf('/') + 1);
}

/** A pod's quantities are in their shortest form. */
function isSame(a: string | null | undefined, b: string): boolean {
  return a === b || (parseQuantity(b) !== undefined && parseQuantity(a ?? undefined) === parseQuantity(b));
}

/** A Pooler or a declared Database that a finding is about. Only the time of its edit is kept. */
function ofObjects(troubles: Finding[], { snapshot, kinds }: Database): Change[] {
  return Object.entries(kinds).flatMap(([part, { kind, tie }]) =>
    (tie === 'reference' ? objectsIn(snapshot, part) : []).flatMap((each) => {
      const { editedAt: time } = each as { editedAt?: string | null };
      const { name } = each.metadata;
      const isConcerned = troubles.some(({ object }) => object.kind === kind && object.name === name);
      return isConcerned && time && instant(time) > createdAt(each)
        ? [{ time, object: { kind, name }, field: 'spec' }]
        : [];
    }),
  );
}
