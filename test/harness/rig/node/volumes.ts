// Turns each volume of a pod into a folder.
import { chmodSync, chownSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { api } from '../api.ts';
import { dataOf, fieldOf } from './references.ts';
import { volumeFolder } from './storage.ts';

const TOKEN_SECONDS = 7 * 86_400;

async function filesOf(pod, { serviceAccountToken, downwardAPI, secret, configMap }) {
  if (serviceAccountToken) {
    const account = `/api/v1/namespaces/${pod.namespace}/serviceaccounts/${pod.spec.serviceAccountName}`;
    const { status } = await api().call('POST', `${account}/token`, {
      spec: { expirationSeconds: TOKEN_SECONDS },
    });
    return [[serviceAccountToken.path, status.token]];
  }
  if (downwardAPI) return downwardAPI.items.map(({ path, fieldRef }) => [path, fieldOf(pod, fieldRef)]);
  const source = secret ?? configMap;
  if (!source) return [];
  const data = await dataOf(pod, secret ? 'secret' : 'configmap', { name: source.secretName, ...source });
  return source.items?.map(({ key, path }) => [path, data[key] ?? '']) ?? Object.entries(data);
}

/** Returns the volume's folder. Called again, it brings the files up to date. */
export async function setUpVolume(pod, volume) {
  const group = pod.spec.securityContext?.fsGroup;
  if (volume.persistentVolumeClaim) {
    const claims = `/api/v1/namespaces/${pod.namespace}/persistentvolumeclaims`;
    const { spec } = await api().call('GET', `${claims}/${volume.persistentVolumeClaim.claimName}`);
    const folder = volumeFolder(spec.volumeName);
    if (group !== undefined) {
      chownSync(folder, -1, group);
      chmodSync(folder, 0o2775);
    }
    return folder;
  }

  const folder = join(pod.folder, 'volumes', volume.name);
  mkdirSync(folder, { recursive: true });
  chmodSync(folder, 0o777);
  const { defaultMode = 0o644 } = volume.projected ?? volume.secret ?? volume.configMap ?? {};
  for (const source of volume.projected?.sources ?? [volume]) {
    for (const [path, content] of await filesOf(pod, source)) {
      const [file, draft] = [join(folder, path), join(pod.folder, 'draft')];
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(draft, content, { mode: group === undefined ? defaultMode : defaultMode | 0o440 });
      chownSync(draft, 0, group ?? 0);
      renameSync(draft, file);
    }
  }
  return folder;
}

/** Whether a volume shows the Secret or ConfigMap of this name. */
export const shows = (volume, name) =>
  (volume.projected?.sources ?? [volume]).some(({ secret, configMap }) =>
    [secret?.secretName, secret?.name, configMap?.name].includes(name),
  );
