// Stands in for a kubelet: one Node for the scheduler, and container logs for the API server.
import { createServer } from 'node:https';
import { listen } from '../support/wait.ts';

/** As the kubelet does, takes the last `tailLines` and then the first `limitBytes` of those. */
export function served(log, query) {
  const lines = log.split(/(?<=\n)/);
  const tail = query.has('tailLines')
    ? lines.slice(Math.max(0, lines.length - query.get('tailLines')))
    : lines;
  return Buffer.from(tail.join('')).subarray(0, Number(query.get('limitBytes') ?? Infinity));
}

export async function startKubelet(plane) {
  const logs = new Map();
  const requests = [];
  const server = createServer(plane.tls(), (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'https://127.0.0.1');
    requests.push(request.url);
    const log = logs.get(pathname);
    response
      .writeHead(log === undefined ? 404 : 200)
      .end(log === undefined ? 'no such container' : served(log, searchParams));
  });
  const port = await listen(server);

  const node = await plane.api.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: 'node-1' } });
  const room = { cpu: '256', memory: '1Ti', pods: '1000' };
  await plane.api.setStatus(node, {
    capacity: room,
    allocatable: room,
    conditions: [{ type: 'Ready', status: 'True' }],
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: port } },
  });

  return {
    requests,
    setLog: ({ metadata }, container, log) =>
      logs.set(`/containerLogs/${metadata.namespace}/${metadata.name}/${container}`, log),
    stop: () => server.close().closeAllConnections(),
  };
}
