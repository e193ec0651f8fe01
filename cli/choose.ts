// Which databases a command is about: by name, namespace and labels.
import { UserError } from '../shared/core/model/errors.ts';
import type { Snapshot } from '../shared/core/model/snapshot.ts';
import { didYouMean, listOf, type Named } from './candidates.ts';
import { describeUnread, type Answer, type UnreadContext } from './contexts.ts';
import type { CommonOptions } from './options.ts';
import type { SnapshotSource } from './report.ts';
import { matcherOf } from './selector.ts';

export interface Chosen {
  source: SnapshotSource;
  snapshots: Snapshot[];
}

const namespaceOf = (options: CommonOptions): string | undefined =>
  options.allNamespaces ? undefined : options.namespace;

export function choose(source: SnapshotSource, options: CommonOptions, name: string | undefined): Snapshot[] {
  const namespace = namespaceOf(options);
  // An API server has applied the selector already, and to more labels than a snapshot keeps.
  const hasLabels = matcherOf(source.isSelected ? undefined : options.selector);
  return source.snapshots.filter(
    ({ resource: { metadata } }) =>
      (name ?? metadata.name) === metadata.name &&
      (namespace ?? metadata.namespace) === metadata.namespace &&
      hasLabels(metadata.labels),
  );
}

/** Such as "no database named pg in namespace db". */
export function noneIn(source: SnapshotSource, options: CommonOptions, name: string | undefined): string {
  const namespace = namespaceOf(options);
  const where = source.where ?? `${namespace ? `of namespace ${namespace} ` : ''}in the input`;
  return `no database ${name ? `named ${name} ` : ''}${where}${options.selector ? ` has the labels ${options.selector}` : ''}`;
}

/** Fails, with the databases that there are, if some context was read and none has what was asked for. */
export async function requireFound(
  answers: Answer<CommonOptions, Chosen>[],
  options: CommonOptions,
  name: string | undefined,
  unreadContexts: UnreadContext[],
): Promise<void> {
  if (
    answers.length === 0 ||
    answers.some(({ source, snapshots }) => snapshots.length > 0 || source.unjudged)
  )
    return;
  const known = await Promise.all(
    answers.map(async ({ source, context }) =>
      ((await source.known?.()) ?? namesOf(source.snapshots)).map((each) => ({ ...each, context })),
    ),
  );
  const none = [...new Set(answers.map(({ source }) => noneIn(source, options, name)))].join(', and ');
  const meant = didYouMean({ namespace: namespaceOf(options), name: name ?? '' }, known.flat());
  throw new UserError([none + meant, ...unreadContexts.map(describeUnread)].join('; '));
}

export function requireOne(answers: Answer<CommonOptions, Chosen>[], what: string): void {
  const found = answers.flatMap(({ snapshots, context }) =>
    namesOf(snapshots).map((each) => ({ ...each, context })),
  );
  if (found.length > 1)
    throw new UserError(`${what} takes one database, and ${found.length} have that name: ${listOf(found)}`);
}

function namesOf(snapshots: Snapshot[]): Named[] {
  return snapshots.map(({ resource: { metadata } }) => ({
    namespace: metadata.namespace,
    name: metadata.name,
  }));
}
