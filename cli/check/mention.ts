// The high risks of one database, for the line in which `diagnose` mentions them.
import { adaptersIn, check } from '../../shared/core/check.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { Inventory } from '../../shared/core/risks/inventory.ts';
import { NAMESPACES, PODS } from '../../shared/core/risks/objects.ts';
import { openRisks, type Risk } from '../../shared/core/risks/risk.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import type { SavedObject } from '../dump/reader.ts';
import type { CommonOptions } from '../options.ts';
import { addGiven } from './given.ts';

/**
 * A snapshot lacks most of the spec, so this takes the saved objects, or with none reads the database's namespace once
 * more. What cannot be read gives no risk and no error: a risk must not change how another command ends.
 */
export async function highRisksOf(
  { operator, resource: { metadata }, observedAt }: Snapshot,
  saved: SavedObject[] | undefined,
  options: CommonOptions,
  { operators }: Config,
): Promise<Risk[]> {
  const adapter = adaptersIn(operators).find((each) => each.operator === operator);
  if (!adapter) return [];
  const problems = new Set<string>();
  const cluster = saved ? undefined : (await import('./live.ts')).connect(options);
  try {
    const inventory = new Inventory(cluster?.inventory);
    if (saved) addGiven(inventory, saved, [adapter], 'default', problems);
    const { nearby, everywhere } = adapter.kinds;
    const kinds = [
      adapter.kind,
      PODS,
      NAMESPACES,
      ...nearby,
      ...everywhere.filter(({ onlyNamed }) => !onlyNamed),
    ];
    await Promise.all(kinds.map(async (kind) => cluster?.list(kind, metadata.namespace, problems)));
    const chosen = inventory
      .named(adapter.kind, metadata.name, metadata.namespace)
      .map((resource) => ({ adapter, resource }));
    const [checked] = await check(
      chosen.slice(0, 1),
      inventory,
      { operators, now: Date.parse(observedAt) },
      problems,
    );
    return checked ? openRisks(checked, 'high') : [];
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  } finally {
    cluster?.close();
  }
}
