// Stands in for a storage driver. A claim is a tmpfs of the size that it asks for, so it can really fill up.
import { existsSync } from 'node:fs';
import { api, inTurn, watch } from '../api.ts';
import { shell } from '../processes.ts';
import { inMemory } from '../state.ts';

const DRIVER = 'tmpfs.rig';

export const volumeFolder = (name) => inMemory('volumes', name);

export function bytesIn(quantity) {
  const [, number, unit, binary] = /^([\d.]+)([kKMGT]?)(i?)$/.exec(quantity);
  return Math.ceil(number * (binary ? 1024 : 1000) ** ' KMGT'.indexOf(unit.toUpperCase() || ' '));
}

async function reconcile({ metadata: { namespace, name, uid, annotations }, spec, status }, isGone) {
  if (annotations?.['volume.kubernetes.io/storage-provisioner'] !== DRIVER) return;
  const [volume, capacity] = [`pvc-${uid}`, { storage: spec.resources.requests.storage }];
  const [folder, bytes] = [volumeFolder(volume), bytesIn(capacity.storage)];
  if (isGone) {
    await shell('umount -l "$1"; rmdir "$1"', folder);
    await api().call('DELETE', `/api/v1/persistentvolumes/${volume}`);
  } else if (!existsSync(folder)) {
    await shell(`mkdir -p "$1"; mount -t tmpfs -o size=${bytes},mode=755 ${volume} "$1"`, folder);
    await api().call('POST', '/api/v1/persistentvolumes', {
      metadata: { name: volume },
      spec: {
        capacity,
        accessModes: spec.accessModes,
        storageClassName: spec.storageClassName,
        csi: { driver: DRIVER, volumeHandle: volume },
        claimRef: { namespace, name, uid },
      },
    });
  } else if (status.capacity && bytesIn(status.capacity.storage) < bytes) {
    await shell(`mount -o remount,size=${bytes} "$1"`, folder);
    await api().call('PATCH', `/api/v1/persistentvolumes/${volume}`, { spec: { capacity } });
    const claim = `/api/v1/namespaces/${namespace}/persistentvolumeclaims/${name}`;
    await api().call('PATCH', `${claim}/status`, { status: { capacity } });
  }
}

export const addClass = (name, { isDefault, canExpand }) =>
  api().call('POST', '/apis/storage.k8s.io/v1/storageclasses', {
    metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': String(isDefault) } },
    provisioner: DRIVER,
    volumeBindingMode: 'WaitForFirstConsumer',
    allowVolumeExpansion: canExpand,
  });

export async function startStorage() {
  await addClass('standard', { isDefault: true, canExpand: true });
  await addClass('fixed-size', { isDefault: false, canExpand: false });
  const next = inTurn();
  watch('/api/v1/persistentvolumeclaims', (claim, isGone) => next(() => reconcile(claim, isGone)));
}
