// What `check -f` reads: the same files as `diagnose -f`, of which a database need not be in any.
import { UserError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { OPERATORS } from '../../shared/core/operators/operators.ts';
import { inMemory } from './files.ts';
import { newestTime } from './kinds.ts';
import { ACTION, UNRENDERED } from './malformed.ts';
import { NO_OBJECTS } from './content.ts';
import { readFiles, type Saved } from './read.ts';

export interface Manifests {
  objects: Saved['objects'];
  texts: Map<string, string>;
  problems: string[];
  /** When a dump was saved, as far as its objects tell. */
  newestTime(): number | undefined;
}

export async function readManifests(paths: string[], text?: string): Promise<Manifests> {
  const texts = new Map<string, string>();
  const given = text === undefined ? [] : [inMemory('the manifests', Buffer.from(text))];
  const { objects, snapshots, passedOver, problems } = await readFiles(paths, given, texts);

  // A database in a file that cannot be read must not pass.
  const groups = OPERATORS.map(({ resource }) => `${resource.group}/`);
  const lost = passedOver.find(({ file }) => groups.some((group) => texts.get(file)?.includes(group)));
  const failure =
    lost ??
    (objects.length === 0 ? passedOver.find(({ error }) => !error.message.endsWith(NO_OBJECTS)) : undefined);
  if (failure) throw failure.error;
  const [snapshot] = snapshots;
  if (snapshot && objects.length === 0)
    throw new UserError(
      `${snapshot.source} was saved by diagnose --save, which keeps too little of the spec; check the output of kubectl get -o yaml`,
    );
  const stored = (): RawObject[] => objects.flatMap(({ object }) => ('status' in object ? object : []));
  return { objects, texts, problems, newestTime: () => newestTime(stored()) || undefined };
}

/** A template whose actions are all within quotes is valid YAML. An annotation may hold a template for good. */
export function requireRendered(object: RawObject, file: string): void {
  const { name, namespace, uid } = object.metadata ?? {};
  const { imageName, postgresql, storage, volume, resources, backup } =
    (object as { spec?: Record<string, unknown> }).spec ?? {};
  const isTemplate =
    /\$[{(]/.test(JSON.stringify([name, namespace])) ||
    ACTION.test(JSON.stringify([name, namespace, imageName, postgresql, storage, volume, resources, backup]));
  if (isTemplate && !uid) throw new UserError(`${file} ${UNRENDERED}`);
}
