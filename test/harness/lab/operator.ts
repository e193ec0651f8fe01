// Stands in for CloudNativePG 1.30's answer to the unrecoverable annotation: the claims go first, then the pod, and a join Job fills new ones.
import * as make from '../support/objects.ts';
import { sleep, until } from '../support/wait.ts';

/** `onReplaced` may spoil the new instance, which has the old one's name. */
export function startOperator(database, onReplaced?) {
  const { api, namespace, resource } = database;
  const operator = { replaced: [] };
  let isStopped = false;

  async function replace(pod) {
    const { name } = pod.metadata;
    const claim = make.claim(resource, name);
    await api.remove(claim);
    await api.remove(pod);
    await until('the claim to go', () =>
      api.get(claim).then(
        () => false,
        ({ status }) => status === 404,
      ),
    );
    await database.addClaim(name);
    const job = await database.addJob(name, 'join');
    await database.endAttempt(0, '', job);
    await until('the Job to complete', async () => (await api.get(job)).status.succeeded);
    await api.patch(claim, { metadata: { annotations: { 'cnpg.io/pvcStatus': 'ready' } } });
    // Before pgwhy can see the new pod and say that the rebuild is done.
    operator.replaced.push(name);
    await database.addPod(name, 'replica', await onReplaced?.());
    await api.remove(job);
  }

  const running = (async () => {
    for (; !isStopped; await sleep(300)) {
      const { status } = await api.get(resource);
      const doomed = (
        await api.list('v1', 'Pod', namespace, `labelSelector=cnpg.io/cluster=${database.name}`)
      ).find(
        ({ metadata: { name, annotations } }) =>
          annotations['alpha.cnpg.io/unrecoverable'] === 'true' &&
          ![status.currentPrimary, status.targetPrimary].includes(name),
      );
      if (doomed) await replace(doomed);
    }
  })();
  return Object.assign(operator, { stop: () => ((isStopped = true), running) });
}
