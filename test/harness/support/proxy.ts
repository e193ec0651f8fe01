// A plain HTTP front for the lab's API server, which records requests and can spoil them.
import { createServer } from 'node:http';
import { request as forward } from 'node:https';
import { listen } from './wait.ts';

const LACKED = /(?:postgresqls|backups|poolers|databases|databaseroles|publications|subscriptions)$/;

export async function startProxy(lab) {
  const requests = [];
  const watches = new Set();
  const proxy = { requests, watches, intercept: () => false, losesReply: () => false, onAnswer() {} };

  const server = createServer((request, response) => {
    const url = new URL(request.url, lab.server);
    const seen = { method: request.method, path: url.pathname, query: Object.fromEntries(url.searchParams) };
    requests.push(seen);
    if (proxy.intercept(seen, response)) return;
    const headers = {
      ...request.headers,
      authorization: request.headers.authorization ?? `Bearer ${lab.token}`,
    };
    const upstream = forward(url, { method: request.method, headers, ca: lab.tls().cert }, (answer) => {
      seen.status = answer.statusCode;
      proxy.onAnswer(seen);
      if (proxy.losesReply(seen)) return void response.destroy();
      response.writeHead(answer.statusCode, answer.headers).flushHeaders();
      answer.on('error', () => response.destroy()).pipe(response);
      if (!seen.query.watch) return;
      const watch = { ...seen, response, freeze: () => answer.unpipe(response) };
      watches.add(watch);
      response.on('close', () => watches.delete(watch));
    });
    upstream.on('error', () => response.destroy());
    response.on('close', () => upstream.destroy());
    request.pipe(upstream);
  });

  const port = await listen(server);
  return Object.assign(proxy, {
    server: `http://127.0.0.1:${port}`,
    kubeconfig: lab.writeKubeconfig(`proxy-${port}`, {
      token: lab.token,
      server: `http://127.0.0.1:${port}`,
    }),
    /** Less the watches, and the looks for kinds that the lab lacks. */
    reads: () =>
      requests.filter(({ method, path, query }) => method === 'GET' && !query.watch && !LACKED.test(path)),
    writes: () => requests.filter(({ method, path }) => method !== 'GET' && !path.endsWith('accessreviews')),
    stop: () => server.close().closeAllConnections(),
  });
}
