import { orNotInstalled } from '../shared/platform/kube/access.ts';
import type { Target } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { isEssential, sourcesFor, type Scope } from '../shared/platform/kube/sources.ts';
import { enabledIn, type OperatorSettings } from '../shared/core/operators/operators.ts';

/**
 * Tries each list and watch that the forwarder cannot do without, and throws the first refusal. Returns the
 * operators that are installed; the others may be later.
 */
export async function requireReadAccess(
  client: KubeClient,
  settings: OperatorSettings,
  scope: Scope,
): Promise<string[]> {
  const installed = new Set(enabledIn(settings));
  for (const { slot, target, operator } of sourcesFor(settings, [scope])) {
    if (!operator || !installed.has(operator) || !isEssential(slot)) continue;
    try {
      await tryListAndWatch(client, target);
    } catch (thrown) {
      const error = await orNotInstalled(client, target, thrown);
      if (hasStatus(error, 404)) installed.delete(operator);
      else if (!hasStatus(error, 410)) throw error;
    }
  }
  return [...installed];
}

/** For a person, who may be allowed to see one operator's databases and not another's. */
export async function withinRights(
  client: KubeClient,
  settings: OperatorSettings,
  scope: Scope,
): Promise<OperatorSettings> {
  const only = (operators: string[]): OperatorSettings =>
    Object.fromEntries(
      Object.entries(settings).map(([name, config]) => [
        name,
        { ...config, enabled: operators.includes(name) },
      ]),
    );
  const operators = enabledIn(settings);
  const results = await Promise.allSettled(
    operators.map((operator) => requireReadAccess(client, only([operator]), scope)),
  );
  const errors = results.flatMap((result): unknown[] =>
    result.status === 'rejected' ? [result.reason] : [],
  );
  const isAnyReadable = results.some((result) => result.status === 'fulfilled' && result.value.length > 0);
  for (const error of errors) if (!isAnyReadable || !hasStatus(error, 403)) throw error;
  return only(operators.filter((_, index) => results[index]?.status === 'fulfilled'));
}

async function tryListAndWatch(client: KubeClient, target: Target): Promise<void> {
  const version = await client.tryList(target);
  const opened = new AbortController();
  try {
    await client.watch(
      target,
      version,
      { open: () => opened.abort(), event: () => undefined },
      opened.signal,
    );
  } catch (error) {
    if (!opened.signal.aborted) throw error;
  }
}
