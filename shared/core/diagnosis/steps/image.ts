// The image that PostgreSQL runs in.
import type { Fix } from '../../model/diagnosis.ts';
import type { Pod } from '../../model/objects.ts';
import { specOf } from '../../model/pods.ts';
import type { Database, Instance } from '../database.ts';
import { kubectl } from '../wording.ts';
import { afterEditing, changeSpec, ifEdited, onlyIf, step, type Trouble } from './spec.ts';

/** Operators read the version from the tag, and refuse an image that has none. */
export function validImage(image: string | null | undefined): string | undefined {
  return image && /^[\w.:/-]{1,255}:\w[\w.-]{0,127}(?:@sha256:[\da-f]{64})?$/.test(image) ? image : undefined;
}

function imageOf(pod: Pod | undefined, { container }: Database): string | undefined {
  return validImage(pod && specOf(pod, container)?.image);
}

function failingImage({ pod, setup }: Instance, database: Database): string | undefined {
  const ofJob = setup?.job.spec.template.spec.containers.find(({ name }) => name === setup.container);
  return pod ? imageOf(pod, database) : validImage(ofJob?.image);
}

/** A rollout stops at the first instance that fails, so the others still run the image from before. */
export function changeImage(instance: Instance | undefined, database: Database, otherwise: string): Fix[] {
  const failing = instance && failingImage(instance, database);
  const asked = validImage(database.recipes.specified?.(database).image);
  const then = afterEditing(instance, database);
  if (failing && asked && asked !== failing && then.length > 0)
    return [
      ...then,
      changeSpec(database, `If ${asked} fails too, name another image.`, { image: '<IMAGE>' }),
    ];
  const working = database.instances.find(
    ({ ready, pod }) => ready && failing && (imageOf(pod, database) ?? failing) !== failing,
  );
  const image = imageOf(working?.pod, database);
  return [
    working && image
      ? changeSpec(database, `Go back to ${image}, which ${working.name} runs.`, { image })
      : changeSpec(database, otherwise, { image: '<IMAGE>' }),
    ...then,
  ];
}

export function replaceImage({ advice, instance, database }: Trouble): Fix[] {
  const general =
    "Use an image with the data's major version, the node's architecture and every preloaded library.";
  return changeImage(instance, database, advice ?? general);
}

const REFUSED =
  /unauthorized|authorization failed|access denied|denied:|authentication required|no basic auth|\b40[13]\b/i;
const UNREACHABLE =
  /dial tcp|i\/o timeout|no such host|TLS handshake|x509: |toomanyrequests|\b429\b|RegistryUnavailable/;

/** `container` is the one whose image cannot be pulled, and `message` the kubelet's reason. */
export function pullImage(container: string, message: string, instance: Instance, database: Database): Fix[] {
  const isOwn = container === database.container || container === instance.setup?.container;
  const pullSecret = `${database.name}-registry`;
  const logIn = [
    step(
      'change',
      'Store a login to the registry.',
      kubectl(
        database,
        `create secret docker-registry ${pullSecret} --docker-server='<REGISTRY>' --docker-username='<USER>' --docker-password='<PASSWORD>'`,
      ),
    ),
    changeSpec(database, `Name it in ${database.recipes.fields.pullSecrets}, beside any that are there.`, {
      pullSecret,
    }),
  ];
  // A registry also refuses a repository that does not exist.
  const ifPrivate = REFUSED.test(message) ? onlyIf('the name is right and the image is private', logIn) : [];
  if (UNREACHABLE.test(message))
    return [
      step('change', 'Let the node pull from the registry: the kubelet keeps trying.'),
      ...(isOwn
        ? [changeSpec(database, 'Or use a copy of the image in another registry.', { image: '<IMAGE>' })]
        : []),
      ...(isOwn ? ifEdited(instance, database) : []),
    ];
  if (!isOwn)
    return [
      step(
        'change',
        `Correct the image of container ${container} in the operator, plugin or injector that adds it.`,
      ),
      ...ifPrivate,
      ...afterEditing(instance, database),
    ];
  const [first, ...rest] = changeImage(
    instance,
    database,
    'Name an image that exists, of the same major version.',
  );
  return [...(first ? [first] : []), ...ifPrivate, ...rest];
}
