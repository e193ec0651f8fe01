// What a Cluster tells PostgreSQL other than through parameters.
import type { Database } from '../../../diagnosis/database.ts';
import {
  afterEditing,
  changeSpec,
  onlyIf,
  restartRisk,
  step,
  type Trouble,
} from '../../../diagnosis/steps/spec.ts';
import { kubectl, patchCommand, patchSpec } from '../../../diagnosis/wording.ts';
import type { Fix } from '../../../model/diagnosis.ts';
import { SECOND } from '../../../text/time.ts';
import { clusterOf } from './cluster.ts';

/** The rules are not in a snapshot, since one may hold a password. */
export function correctAuthentication({ line, instance, database }: Trouble): Fix[] | undefined {
  // A parameter of that name is refused like any other that does not exist.
  if (line.includes('configuration parameter')) return undefined;
  const file = /pg_(hba|ident)\.conf/.exec(line)?.[1];
  if (
    !file &&
    !/invalid (?:authentication method|connection type|CIDR mask|IP mask)|end-of-line before/.test(line)
  )
    return undefined;
  const field = `pg_${file ?? 'hba'}`;
  const { resourceType, name } = database;
  return [
    step(
      'change',
      `Correct the rule. <INDEX> is its place in spec.postgresql.${field}, counted from 0.`,
      patchCommand(database, resourceType, name, [
        { op: 'replace', path: `/spec/postgresql/${field}/<INDEX>`, value: '<RULE>' },
      ]),
    ),
    ...afterEditing(instance, database),
    step(
      'read',
      'If you need the rules, list them.',
      kubectl(database, `get ${resourceType} ${name} -o jsonpath='{.spec.postgresql.${field}}'`),
    ),
  ];
}

const baseName = (library: string): string => library.replace(/^.{0,200}\//, '').replace(/\.so$/, '');

export function stopPreloading({ line, instance, database }: Trouble): Fix[] | undefined {
  const file = /(?:could not access file|could not load library|incompatible library) "([^"]{1,200})"/.exec(
    line,
  )?.[1];
  const libraries = clusterOf(database).spec.postgresql?.shared_preload_libraries ?? [];
  const index = file ? libraries.findIndex((library) => baseName(library) === baseName(file)) : -1;
  const library = libraries[index];
  if (!library || !/^[\w$./-]{1,200}$/.test(library)) return undefined;
  const path = `/spec/postgresql/shared_preload_libraries/${index}`;
  return [
    step(
      restartRisk(database),
      `Stop preloading ${library}. What depends on it does not work until an image has it.`,
      // The test keeps a second paste from removing the next library.
      patchCommand(database, database.resourceType, database.name, [
        { op: 'test', path, value: library },
        { op: 'remove', path },
      ]),
    ),
    changeSpec(database, `Or use an image that has ${library}, built for this major version.`, {
      image: '<IMAGE>',
    }),
    ...afterEditing(instance, database),
  ];
}

const DEFAULT_START_DELAY = 3600;

export function startAllowanceOf(database: Database): number {
  const { startDelay, probes } = clusterOf(database).spec;
  const { failureThreshold, periodSeconds, initialDelaySeconds } = probes?.startup ?? {};
  const probing = failureThreshold
    ? failureThreshold * (periodSeconds || 10)
    : (startDelay ?? DEFAULT_START_DELAY);
  return ((initialDelaySeconds ?? 0) + probing) * SECOND;
}

export function allowLongerStart({ instance, database }: Trouble): Fix[] {
  const { startDelay, probes } = clusterOf(database).spec;
  const longer = Math.max(DEFAULT_START_DELAY, (startDelay ?? DEFAULT_START_DELAY) * 4);
  return [
    step(
      restartRisk(database),
      `Give a start ${longer} seconds.`,
      // A threshold of its own overrides the one that the operator works out from startDelay.
      patchSpec(database, {
        startDelay: longer,
        ...(probes?.startup && { probes: { startup: { failureThreshold: null } } }),
      }),
    ),
    ...afterEditing(instance, database),
  ];
}

const DEFAULT_ID = 26;

/** The webhook refuses a change of postgresUID or postgresGID, so the volume has to give way. */
export function openVolume({ advice, instance, database }: Trouble): Fix[] {
  const { postgresUID, postgresGID } = clusterOf(database).spec;
  const claim = instance?.claims[0]?.metadata.name;
  const replace = instance ? (database.recipes.replaceClaims?.(instance, database) ?? []) : [];
  return [
    step(
      'change',
      `On the storage server or the node, give the volume to user ${postgresUID ?? DEFAULT_ID} and group ${postgresGID ?? DEFAULT_ID}, with mode 0700 on pgdata. NFS and host paths ignore the pod's fsGroup, and NFS must not map users.${advice ? ` ${advice}` : ''}`,
    ),
    ...(claim && replace.length > 0
      ? [
          changeSpec(database, 'Or use a class of block storage.', {
            storageClass: { claim, name: '<STORAGE_CLASS>' },
          }),
          ...onlyIf('you changed the class', replace),
        ]
      : []),
  ];
}
