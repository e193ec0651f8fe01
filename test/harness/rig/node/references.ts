// What a pod takes from Secrets, ConfigMaps and its own fields.
import { api, unlessMissing } from '../api.ts';
import { API_ADDRESS, GATEWAY } from '../state.ts';

/** The keys of a Secret or a ConfigMap, each with its bytes. */
export async function dataOf(pod, kind, { name, optional }) {
  const path = `/api/v1/namespaces/${pod.namespace}/${kind}s/${name}`;
  const object = await api().call('GET', path).catch(unlessMissing);
  if (!object && !optional) throw new Error(`${kind} "${name}" not found`);
  const encoding = kind === 'secret' ? 'base64' : 'utf8';
  return Object.fromEntries(
    Object.entries(object?.data ?? {}).map(([key, value]) => [key, Buffer.from(value, encoding)]),
  );
}

export function fieldOf(pod, { fieldPath }) {
  const addresses = { 'status.podIP': pod.ip, 'status.hostIP': GATEWAY };
  const [, part, field, key] = /^(\w+)\.(\w+)(?:\['(.+)'\])?$/.exec(fieldPath);
  const value = addresses[fieldPath] ?? pod.object[part][field];
  return (key ? value?.[key] : value) ?? '';
}

async function valueOf(pod, { fieldRef, secretKeyRef, configMapKeyRef }) {
  if (fieldRef) return fieldOf(pod, fieldRef);
  const [kind, reference] = secretKeyRef ? ['Secret', secretKeyRef] : ['ConfigMap', configMapKeyRef];
  if (!reference) return undefined;
  const value = (await dataOf(pod, kind.toLowerCase(), reference))[reference.key];
  if (!value && !reference.optional)
    throw new Error(`couldn't find key ${reference.key} in ${kind} ${pod.namespace}/${reference.name}`);
  return value?.toString();
}

/** Replaces each $(NAME) that is defined. */
export const expand = (text, env) => text.replace(/\$\((\w+)\)/g, (whole, name) => env[name] ?? whole);

export async function environmentOf(pod, container) {
  const env = { HOSTNAME: pod.name, KUBERNETES_SERVICE_HOST: API_ADDRESS, KUBERNETES_SERVICE_PORT: '443' };
  for (const { prefix = '', secretRef, configMapRef } of container.envFrom ?? []) {
    const data = await dataOf(pod, secretRef ? 'secret' : 'configmap', secretRef ?? configMapRef);
    for (const [key, value] of Object.entries(data)) env[prefix + key] = value.toString();
  }
  for (const { name, value = '', valueFrom } of container.env ?? []) {
    const found = valueFrom ? await valueOf(pod, valueFrom) : expand(value, env);
    if (found !== undefined) env[name] = found;
  }
  return env;
}
