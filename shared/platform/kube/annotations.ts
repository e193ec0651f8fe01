// Changes to annotations, each of which fails if the object is no longer the one that was read.
import type { RawObject } from '../../core/model/objects.ts';
import { ANNOTATIONS } from '../../core/operators/cnpg/annotations.ts';
import type { Target } from './call.ts';
import type { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';
import { PODS } from './sources.ts';

const pathTo = (key: string): string => `/metadata/annotations/${key.replaceAll('/', '~1')}`;
/** The object is gone, or a precondition does not hold. */
const CHANGED = [404, 409, 422];

async function patch(
  client: KubeClient,
  target: Target,
  expected: object,
  operations: object[],
): Promise<boolean> {
  const tests = Object.entries(expected).map(([field, value]: [string, unknown]) => ({
    op: 'test',
    path: `/metadata/${field}`,
    value,
  }));
  try {
    await client.jsonPatch(target, [...tests, ...operations]);
    return true;
  } catch (error) {
    if (hasStatus(error, ...CHANGED)) return false;
    throw error;
  }
}

/**
 * Returns false if the object has changed. The patch needs `metadata.annotations` to exist, as it does on the
 * operator's objects.
 */
export function annotate(
  client: KubeClient,
  target: Target,
  expected: { uid: string; resourceVersion?: string },
  annotations: Record<string, string>,
): Promise<boolean> {
  return patch(
    client,
    target,
    expected,
    Object.entries(annotations).map(([key, value]) => ({ op: 'add', path: pathTo(key), value })),
  );
}

/** Sets each annotation or, given null, removes it, all in one patch. A refusal is thrown in the API server's words. */
export async function setAnnotations(
  client: KubeClient,
  target: Target,
  values: Record<string, string | null>,
): Promise<void> {
  const { uid, annotations } = (await client.get(target)).metadata ?? {};
  const test = (field: string, value: unknown): object => ({ op: 'test', path: `/metadata/${field}`, value });
  await client.jsonPatch(target, [
    test('uid', uid),
    // Creating the map would replace one that someone else has created meanwhile.
    ...(annotations
      ? []
      : [test('annotations', null), { op: 'add', path: '/metadata/annotations', value: {} }]),
    ...Object.entries(values).flatMap(([key, value]) => [
      { op: 'add', path: pathTo(key), value: value ?? '' },
      // Removing a key fails unless it is there.
      ...(value === null ? [{ op: 'remove', path: pathTo(key) }] : []),
    ]),
  ]);
}

/** Removes these keys, if they still have the values in `object`. */
export function unannotate(
  client: KubeClient,
  resource: Target['resource'],
  { metadata = {} }: RawObject,
  keys: string[],
): Promise<boolean> {
  const { namespace, name, uid, annotations = {} } = metadata;
  const operations = keys
    .filter((key) => annotations[key] !== undefined)
    .flatMap((key) => [
      { op: 'test', path: pathTo(key), value: annotations[key] },
      { op: 'remove', path: pathTo(key) },
    ]);
  return patch(client, { resource, namespace, name }, { uid }, operations);
}

/** The objects that have the annotation `key`, of one database or of all. */
export async function listMarked(
  client: KubeClient,
  resource: Target['resource'],
  key: string,
  { namespace, name }: { namespace?: string; name?: string },
): Promise<RawObject[]> {
  const marked: RawObject[] = [];
  const labelSelector = name ? `cnpg.io/cluster=${name}` : 'cnpg.io/cluster';
  await client.list({ resource, namespace, query: { labelSelector } }, ({ metadata }) => {
    if (metadata?.annotations?.[key] !== undefined) marked.push({ metadata });
  });
  return marked;
}

/** Takes back what pgwhy asked of the operator. An annotation without our marker is someone else's. */
export function withdrawFrom(client: KubeClient, pod: RawObject): Promise<boolean> {
  return unannotate(client, PODS, pod, [ANNOTATIONS.marker, ANNOTATIONS.unrecoverable]);
}
