import { api } from './api.ts';

/** A container's lines, or none if it has no log yet. */
export async function logOf({ metadata: { namespace, name } }, query = {}) {
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/log?${new URLSearchParams(query)}`;
  const text = await api()
    .call('GET', path)
    .catch((error) => ([400, 404].includes(error.status) ? '' : Promise.reject(error)));
  return text.split('\n').filter(Boolean);
}

export const operatorPods = ({ pods: { namespace, selector } }) =>
  api().list('v1', 'Pod', namespace, `labelSelector=${selector}`);
