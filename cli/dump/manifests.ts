// What `check -f` reads: the same files as `diagnose -f`, of which a database need not be in any.
import { normalize } from 'node:path';
import { UserError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { inMemory } from './files.ts';
import { onlyPart, patchFilesIn } from './kustomize.ts';
import { ACTION, UNRENDERED } from './malformed.ts';
import { NO_OBJECTS } from './content.ts';
import { readFiles, type SavedObject } from './reader.ts';
import { newestTime } from './times.ts';

export interface Manifests {
  objects: SavedObject[];
  texts: Map<string, string>;
  problems: string[];
  /** When a dump was saved, as far as its objects tell. */
  newestTime(): number | undefined;
}

/** `groups` are the API groups of databases. */
export async function readManifests(
  paths: string[],
  text: string | undefined,
  groups: string[],
): Promise<Manifests> {
  const texts = new Map<string, string>();
  const given = text === undefined ? [] : [inMemory('the manifests', Buffer.from(text))];
  const { objects, snapshots, passedOver, problems } = await readFiles(paths, given, texts);

  // A database in a file that cannot be read must not pass.
  const lost = passedOver.find(({ file }) => groups.some((group) => texts.get(file)?.includes(`${group}/`)));
  const failure =
    lost ??
    (objects.length === 0 ? passedOver.find(({ error }) => !error.message.endsWith(NO_OBJECTS)) : undefined);
  if (failure) throw failure.error;
  const [snapshot] = snapshots;
  if (snapshot && objects.length === 0)
    throw new UserError(
      `${snapshot.source} was saved by diagnose --save, which keeps too little of the spec; check the output of kubectl get -o yaml`,
    );
  if (objects.some(({ object }) => !object.kind)) {
    const { guessKind } = await import('./kinds.ts');
    for (const { object } of objects) object.kind ||= guessKind(object);
  }
  const patches = patchFilesIn([...texts].filter(([file]) => !passedOver.some((each) => each.file === file)));
  const whole = objects.filter(({ source, object }) => {
    if (patches.size === 0 || !patches.has(normalize(source))) return true;
    if (groups.some((group) => String(object.apiVersion).startsWith(`${group}/`)))
      problems.push(onlyPart(source, object.metadata?.name ?? ''));
    return false;
  });
  const stored = (): RawObject[] => objects.flatMap(({ object }) => ('status' in object ? object : []));
  return { objects: whole, texts, problems, newestTime: () => newestTime(stored()) || undefined };
}

/** A template whose actions are all within quotes is valid YAML. An annotation may hold a template for good. */
export function requireRendered(object: RawObject, file: string): void {
  const { name, namespace, uid } = object.metadata ?? {};
  const { instances, numberOfInstances, imageName, postgresql, storage, volume, resources, backup } =
    (object as { spec?: Record<string, unknown> }).spec ?? {};
  const identity = [name, namespace, instances, numberOfInstances];
  const isTemplate =
    /\$[{(]/.test(JSON.stringify(identity)) ||
    ACTION.test(JSON.stringify([identity, imageName, postgresql, storage, volume, resources, backup]));
  if (isTemplate && !uid) throw new UserError(`${file} ${UNRENDERED}`);
}
