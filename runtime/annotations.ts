// Removes pgwhy's rebuild annotations. One left on a pod could make the operator destroy that instance much later.
import type { Action } from '../shared/core/model/audit.ts';
import { KINDS } from '../shared/core/model/kinds.ts';
import type { RawObject } from '../shared/core/model/objects.ts';
import { listMarked, unannotate, withdrawFrom } from '../shared/platform/kube/annotations.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { PODS, type Scope } from '../shared/platform/kube/sources.ts';
import { ANNOTATIONS } from '../shared/core/operators/cnpg/annotations.ts';
import { messageOf } from '../shared/core/text/plain.ts';

/** With `remediates`, a 403 on listing pods is a failure. A 403 on claims never is, since requests expire. */
export async function removeAnnotations(
  client: KubeClient,
  scope: Scope,
  { dryRun, remediates }: { dryRun: boolean; remediates: boolean },
): Promise<Action[]> {
  const kinds = [
    {
      resource: PODS,
      key: ANNOTATIONS.marker,
      isVital: remediates,
      remove: (pod: RawObject) => withdrawFrom(client, pod),
    },
    {
      resource: KINDS.claims,
      key: ANNOTATIONS.request,
      isVital: false,
      remove: (claim: RawObject) => unannotate(client, KINDS.claims, claim, [ANNOTATIONS.request]),
    },
  ];
  const common = { actor: 'cleanup', action: 'rebuild.unannotate' };
  const actions: Action[] = [];
  for (const { resource, key, isVital, remove } of kinds) {
    const note = (error: unknown): undefined => {
      const isHarmless =
        hasStatus(error, 403) && (resource !== PODS || (!isVital && error.access.verb === 'list'));
      if (!isHarmless) actions.push({ ...common, outcome: 'failed', reason: messageOf(error) });
    };
    for (const object of (await listMarked(client, resource, key, scope).catch(note)) ?? []) {
      // A failure on one object does not stop the others from being cleaned.
      if (!dryRun && !(await remove(object).catch(note))) continue;
      const { namespace = '', name = '' } = object.metadata ?? {};
      const reason = `${namespace}/${name}: ${dryRun ? 'would remove' : 'removed'} ${key}`;
      console.log(reason);
      actions.push({ ...common, outcome: 'done', reason });
    }
  }
  return actions;
}
