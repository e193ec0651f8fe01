// Stands in for every node's kubelet: runs the pods that are scheduled, and serves their logs and `exec`.
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { watch } from '../api.ts';
import { GATEWAY, inMemory, inState, KUBELET_PORT } from '../state.ts';
import { serveExec } from './exec.ts';
import { Pod } from './pod.ts';

const pods = new Map();

function podChanged(object, isGone, images) {
  const { uid, deletionGracePeriodSeconds } = object.metadata;
  if (!pods.has(uid) && object.spec.nodeName && !isGone) pods.set(uid, new Pod(object, images));
  const pod = pods.get(uid);
  if (!pod) return;
  pod.object = object;
  if (isGone) {
    pods.delete(uid);
    void pod.terminate(0);
  } else if (deletionGracePeriodSeconds !== undefined && !pod.ending.aborted) {
    void pod.terminate(deletionGracePeriodSeconds);
  }
}

/** Both routes are /VERB/NAMESPACE/POD/CONTAINER. */
function route({ url }) {
  const { pathname, searchParams: query } = new URL(url, 'https://kubelet');
  const [, verb, namespace, podName, name] = pathname.split('/');
  const pod = [...pods.values()].find((one) => one.namespace === namespace && one.name === podName);
  return { verb, query, container: pod && [...pod.inits, ...pod.mains].find((one) => one.name === name) };
}

function serveLog(request, response) {
  const { verb, query, container } = route(request);
  if (verb !== 'containerLogs' || !container) return void response.writeHead(404).end('not found');
  const isPrevious = query.get('previous') === 'true';
  const log = container.log(isPrevious);
  if (log) return void log.send(response, Object.fromEntries(query));
  const where = `container "${container.name}" in pod "${container.pod.name}"`;
  const { reason } = container.status.state.waiting ?? {};
  const why = { ErrImagePull: "image can't be pulled", ImagePullBackOff: 'trying and failing to pull image' }[
    reason
  ];
  response
    .writeHead(400)
    .end(
      isPrevious
        ? `previous terminated ${where} not found`
        : `${where} is waiting to start: ${why ?? reason}`,
    );
}

function upgrade(request, connection, head) {
  const { verb, query, container } = route(request);
  connection.on('error', () => undefined);
  const refuse = (why) =>
    connection.end(`HTTP/1.1 500 Internal Server Error\r\ncontent-length: ${why.length}\r\n\r\n${why}`);
  if (verb !== 'exec' || request.headers.upgrade !== 'websocket')
    refuse('the rig serves only exec, over a WebSocket');
  else if (!container?.process) refuse(`container not found ("${container?.name}")`);
  else serveExec(container.process, query, request, connection, head);
}

export function startKubelet(images) {
  mkdirSync(inMemory('root'));
  watch('/api/v1/pods', (object, isGone) => podChanged(object, isGone, images));
  for (const kind of ['secrets', 'configmaps'])
    watch(`/api/v1/${kind}`, (object, isGone) => isGone || pods.forEach((pod) => pod.refresh(object)));
  const [cert, key] = ['crt', 'key'].map((ending) => readFileSync(inState(`certs/apiserver.${ending}`)));
  createServer({ cert, key }, serveLog).on('upgrade', upgrade).listen(KUBELET_PORT, GATEWAY);
}
