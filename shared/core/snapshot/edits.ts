// What a resource itself tells of its edits. `managedFields` gives the time of each manager's last write and the
// fields that it owns, but not which of those that write changed.
import * as z from 'zod';
import { tryJson } from '../text/json.ts';
import type { Edit, FieldChange } from '../model/diagnosis.ts';
import { time } from '../model/fields.ts';
import type { RawObject } from '../model/objects.ts';
import { safeParse } from '../model/parse.ts';
import { childOf, settingsOf, shown, type Settings } from './settings.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The annotations that restart or stop a database. */
const ANNOTATIONS = [
  'kubectl.kubernetes.io/restartedAt',
  'cnpg.io/hibernation',
  'cnpg.io/fencedInstances',
  'cnpg.io/reconciliationLoop',
];

const MANAGERS_KEPT = 3;
const FIELDS_NAMED = 4;

const managed = z.object({
  managedFields: z.array(
    z.object({
      manager: z.string().optional(),
      time: time.optional(),
      fieldsV1: z.looseObject({}).optional(),
    }),
  ),
});
export type Owner = z.infer<typeof managed>['managedFields'][number];

/** kubectl leaves `managedFields` out of a dump, unless it is given `--show-managed-fields`. */
export function ownersOf({ metadata }: RawObject): Owner[] {
  return safeParse(managed, metadata).data?.managedFields ?? [];
}

type RawResource = RawObject & { spec?: unknown; metadata?: { generation?: unknown } };

export function settingsIn({ spec, metadata }: RawResource): Settings {
  const present = ANNOTATIONS.filter((key) => metadata?.annotations?.[key]);
  const annotations = Object.fromEntries(present.map((key) => [key, metadata?.annotations?.[key]]));
  return settingsOf({ spec, metadata: present.length > 0 ? { annotations } : undefined }) as Settings;
}

/** The last write of each manager, newest first. */
export function editsIn({ metadata }: RawResource, owners: Owner[], settings: Settings): Edit[] | undefined {
  // The generation counts the edits of the spec.
  const edited = metadata?.generation === 1 ? { metadata: settings.metadata } : settings;
  if (!edited.spec && !edited.metadata) return undefined;
  const lastApplied = (): Settings | undefined => {
    const applied = tryJson(metadata?.annotations?.[LAST_APPLIED] ?? '');
    return typeof applied === 'object' && applied !== null ? settingsIn(applied) : undefined;
  };
  const edits = owners
    .flatMap(({ manager, time: at, fieldsV1 }) => {
      const paths = ownedPaths(fieldsV1, edited);
      return at && paths.length > 0 ? [{ manager, time: at, paths }] : [];
    })
    .sort((a, b) => b.time.localeCompare(a.time))
    .slice(0, MANAGERS_KEPT)
    .map(({ paths, ...write }): Edit => {
      if (paths.length > FIELDS_NAMED) return { ...write, field: commonParent(paths) };
      const applied = lastApplied();
      const among = paths.map((path) => valuesAt(path, settings, applied));
      const [only, ...others] = among;
      return only && others.length === 0
        ? { ...write, ...only }
        : { ...write, field: commonParent(paths), among };
    });
  return edits.length > 0 ? edits : undefined;
}

function ownedPaths(owned: unknown, setting: Settings[string], path: string[] = []): string[][] {
  if (setting === undefined) return [];
  if (typeof setting === 'string') return [path];
  return Object.entries(owned ?? {}).flatMap(([key, child]) =>
    key.startsWith('f:') ? ownedPaths(child, childOf(setting, key.slice(2)), [...path, key.slice(2)]) : [],
  );
}

/** A value that differs from the one last applied has replaced it. */
function valuesAt(path: string[], settings: Settings, applied: Settings | undefined): FieldChange {
  const [before, after] = [applied, settings].map((all) =>
    shown(path.reduce<Settings[string]>(childOf, all)),
  );
  const wasApplied = typeof path.reduce<Settings[string]>(childOf, applied) === 'string';
  return { field: path.join('.'), from: wasApplied && before !== after ? before : undefined, to: after };
}

function commonParent(paths: string[][]): string {
  const [first = []] = paths;
  const end = first.findIndex((key, index) => paths.some((path) => path[index] !== key));
  return first.slice(0, end).join('.') || 'spec';
}

/** The edit that can have changed this field. One that names it comes before one that names only its parent. */
export function editOf(field: string, edits: Edit[]): Edit | undefined {
  const [best] = edits
    .flatMap((edit) => {
      const names = edit.among?.map((each) => each.field) ?? [edit.field];
      const name = names.find((each) => field === each || field.startsWith(`${each}.`));
      return name ? [{ edit, isExact: name === field }] : [];
    })
    .sort((a, b) => Number(b.isExact) - Number(a.isExact));
  return best?.edit;
}
