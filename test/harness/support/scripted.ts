import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KubeClient } from '../../../shared/platform/kube/client.ts';
import { loadConnection } from '../../../shared/platform/kube/kubeconfig.ts';
import { listen } from './wait.ts';

/** Starts an HTTP server, with a client that takes it for an API server. `close` ends both. */
export async function clientFor(server, options?) {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-scripted-'));
  const clusters = [{ name: 'c', cluster: { server: `http://127.0.0.1:${await listen(server)}` } }];
  writeFileSync(
    join(dir, 'config'),
    JSON.stringify({ clusters, contexts: [{ name: 'c', context: { cluster: 'c' } }] }),
  );
  const client = new KubeClient(loadConnection({ kubeconfig: join(dir, 'config'), context: 'c' }), options);
  function close() {
    client.close();
    server.close().closeAllConnections();
    rmSync(dir, { recursive: true });
  }
  return { client, close };
}
