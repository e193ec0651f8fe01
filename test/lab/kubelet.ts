// Stands in for a kubelet: one Node for the scheduler, and container logs for the API server.
import { createServer } from 'node:https';
import { listen } from '../support/wait.ts';

export async function startKubelet(plane) {
  const logs = new Map();
  const requests = [];
  const server = createServer(plane.tls(), (request, response) => {
    const { pathname } = new URL(request.url, 'https://127.0.0.1');
    requests.push(request.url);
    const log = logs.get(pathname);
    response.writeHead(log === undefined ? 404 : 200).end(log ?? 'no such container');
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
