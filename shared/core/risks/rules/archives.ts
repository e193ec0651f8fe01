import { pathTo } from '../inventory.ts';
import type { Named } from '../objects.ts';
import type { Risk } from '../risk.ts';
import { designOf, type Subject } from '../subject.ts';
import { assumption, canSee, field, quoted, risk } from '../wording.ts';

const OTHERS_NAMED = 3;

export function archiveCollision(subject: Subject): Risk[] {
  const { adapter, inventory, resource, stored } = subject;
  const { archive, source } = subject.design;
  if (!archive) return [];
  if (archive.key.includes('${') && !stored) {
    subject.assume("the variables in its archive's path give it a path of its own");
    return [];
  }
  canSee(subject, 'ArchiveCollision with other namespaces', adapter.kind, true);
  const keyOf = (other: Named): string | undefined => designOf(adapter, other, inventory).archive?.key;
  const writers = inventory.grouped(adapter.kind, 'archive', keyOf, archive.key).slice(0, OTHERS_NAMED + 1);
  const others = writers.filter((other) => pathTo(other) !== pathTo(resource));
  const found = { fix: [] as Risk['fix'], path: archive.path };
  const writes = (): Risk['evidence'][number] => field(subject, archive.path, quoted(archive.shown));

  if (others.length > 0) {
    const names = [...new Set(others.map(pathTo))].slice(0, OTHERS_NAMED).join(', ');
    return [
      risk(subject, 'ArchiveCollision', {
        ...found,
        level: 'high',
        summary: `It archives to the same path as ${names}. Either the later one is refused, or each overwrites the other's WAL and neither can be restored.`,
        evidence: [writes()],
        fix: [archive.move(subject)],
      }),
    ];
  }
  const fileOf = (each: Named): string | undefined => inventory.originOf(each).file;
  const copy = writers.find(
    (other) =>
      !stored && fileOf(other) && fileOf(other) !== fileOf(resource) && !inventory.originOf(other).isStored,
  );
  if (copy)
    return [
      risk(subject, 'ArchiveCollision', {
        ...found,
        level: 'medium',
        summary: `It archives to the same path as its namesake in ${quoted(fileOf(copy) ?? '')}. If the two run in different clusters, each overwrites the other's WAL.`,
        evidence: [
          writes(),
          assumption(subject, 'manifests of one name in different files are different databases'),
        ],
        fix: [archive.move(subject)],
      }),
    ];
  // The source is read only to create the database.
  if (source?.key !== archive.key || (stored && subject.pods.length > 0)) return [];
  return [
    risk(subject, 'ArchiveCollision', {
      ...found,
      level: source.isDeliberate ? 'low' : 'high',
      summary: source.isDeliberate
        ? 'It archives to the path that it is restored from, with the check for that turned off. If the source still runs, the two overwrite each other.'
        : "It would archive to the path that it is restored from. Either the restore is refused, or it writes over its source's backups.",
      evidence: [writes(), field(subject, source.path, quoted(source.shown))],
      fix: [archive.move(subject)],
    }),
  ];
}

/** A bucket's name means something else at another endpoint, and a Service's short name in another namespace. */
export function archiveKey(
  namespace: string,
  endpoint: string | null | undefined,
  ...parts: string[]
): string {
  const host = (endpoint ?? '').replace(/^\w+:\/\/|\/+$/g, '').toLowerCase();
  const path = parts.join('/').replace(/\/+/g, '/').replace(/\/$/, '');
  return `${host && !host.includes('.') ? namespace : ''} ${host} ${path}`;
}
