// The lab's own client, so that tests do not check pgwhy's with itself.
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';

export function pathOf({ apiVersion, kind, metadata: { namespace, name } }, named = true) {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const plural = `${kind.toLowerCase().replace(/s$/, 'se').replace(/y$/, 'ie')}s`;
  return `${root}${namespace ? `/namespaces/${namespace}` : ''}/${plural}${named ? `/${name}` : ''}`;
}

export function apiClient({ server, ca, token }) {
  const agent = new Agent({ keepAlive: true, ca });

  async function call(method, path, body?) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const payload = body === undefined ? '' : JSON.stringify(body);
    const headers = {
      authorization: `Bearer ${token}`,
      'content-type': type,
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise((resolve, reject) => {
      request(server + path, { method, agent, headers }, resolve)
        .on('error', reject)
        .end(payload);
    });
    const answer = await text(response);
    if (response.statusCode >= 300) {
      throw Object.assign(new Error(`${method} ${path}: ${answer}`), { status: response.statusCode });
    }
    return response.headers['content-type']?.includes('json') ? JSON.parse(answer) : answer;
  }

  return {
    call,
    get: (object) => call('GET', pathOf(object)),
    list: async (apiVersion, kind, namespace, query = '') =>
      (
        await call('GET', `${pathOf({ apiVersion, kind, metadata: { namespace } }, false)}?${query}`)
      ).items.map((item) => ({
        apiVersion,
        kind,
        ...item,
      })),
    create: (object) => call('POST', pathOf(object, false), object),
    patch: (object, patch) => call('PATCH', pathOf(object), patch),
    setStatus: (object, status) => call('PATCH', `${pathOf(object)}/status`, { status }),
    // There is no kubelet to confirm that a pod has stopped.
    remove: (object) =>
      call('DELETE', pathOf(object), { gracePeriodSeconds: 0, propagationPolicy: 'Background' }),
    close: () => agent.destroy(),
  };
}
