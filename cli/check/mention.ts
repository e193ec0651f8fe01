// The line in which `diagnose` mentions high risks.
import { adaptersIn, check } from '../../shared/core/check.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { Inventory } from '../../shared/core/risks/inventory.ts';
import { NAMESPACES, PODS } from '../../shared/core/risks/objects.ts';
import { openRisks, type Risk } from '../../shared/core/risks/risk.ts';
import { counted, plain } from '../../shared/core/text/plain.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { Chosen } from '../choose.ts';
import type { Answer } from '../contexts.ts';
import { onSameInput, type Looking } from '../output/commands.ts';
import { addGiven } from './given.ts';

/** A live fleet that spans namespaces or contexts gets no line: reading it a second time would double the wait. */
export async function mention(
  answers: Answer<Looking, Chosen>[],
  config: Config,
): Promise<string | undefined> {
  const [answer, ...others] = answers.filter(({ snapshots }) => snapshots.length > 0);
  if (!answer || others.length > 0) return undefined;
  const { source, snapshots, options } = answer;
  const namespaces = [...new Set(snapshots.map(({ resource }) => resource.metadata.namespace))];
  if (!source.objects && namespaces.length > 1) return undefined;
  const risky = (await highRisks(answer, namespaces, config)).filter((risks) => risks.length > 0);
  if (risky.length === 0) return undefined;

  const ids = [...new Set(risky.flat().map(({ id }) => id))].join(', ');
  const only = snapshots.length === 1 ? snapshots[0] : undefined;
  const where = only
    ? pathOf(only.resource.metadata)
    : namespaces.length > 1
      ? '-A'
      : `-n ${namespaces.join()}`;
  const whose = only ? '' : ` in ${counted(risky.length, 'database')}`;
  return plain(`High risks${whose}: ${ids}. See: ${onSameInput(options, `check ${where}`)}`);
}

/**
 * A snapshot lacks most of the spec, so this takes the saved objects, or reads the namespace once more. What cannot be
 * read gives no risk and no error: a risk must not change how another command ends.
 */
async function highRisks(
  { source: { objects, observedAt }, snapshots, options }: Answer<Looking, Chosen>,
  [namespace]: string[],
  { operators }: Config,
): Promise<Risk[][]> {
  const isOf = (operator: string) => (snapshot: Snapshot) => snapshot.operator === operator;
  const adapters = adaptersIn(operators).filter(({ operator }) => snapshots.some(isOf(operator)));
  const problems = new Set<string>();
  const cluster = objects ? undefined : (await import('./live.ts')).connect(options);
  try {
    const inventory = new Inventory(cluster?.inventory);
    if (objects) addGiven(inventory, { objects }, adapters, 'default', problems);
    const kinds = adapters.flatMap(({ kind, kinds: { nearby, everywhere } }) => [
      kind,
      ...nearby,
      ...everywhere.filter(({ onlyNamed }) => !onlyNamed),
    ]);
    await Promise.all(
      [PODS, NAMESPACES, ...kinds].map(async (kind) => cluster?.list(kind, namespace, problems)),
    );
    const chosen = adapters.flatMap((adapter) =>
      snapshots.filter(isOf(adapter.operator)).flatMap(({ resource: { metadata } }) =>
        inventory
          .named(adapter.kind, metadata.name, metadata.namespace)
          .slice(0, 1)
          .map((resource) => ({ adapter, resource })),
      ),
    );
    const checked = await check(chosen, inventory, { operators, now: Date.parse(observedAt) }, problems);
    return checked.map((each) => openRisks(each, 'high'));
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  } finally {
    cluster?.close();
  }
}
