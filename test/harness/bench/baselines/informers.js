// client-node's stock informers, on the objects that pgwhy watches.
import { CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer } from '@kubernetes/client-node';

const config = new KubeConfig();
config.loadFromFile(process.argv[2]);
const [core, custom] = [CoreV1Api, CustomObjectsApi].map((api) => config.makeApiClient(api));
const labelSelector = 'cnpg.io/cluster';
const lists = {
  '/apis/postgresql.cnpg.io/v1/clusters': () =>
    custom.listClusterCustomObject({ group: 'postgresql.cnpg.io', version: 'v1', plural: 'clusters' }),
  '/api/v1/pods': () => core.listPodForAllNamespaces({ labelSelector }),
  '/api/v1/persistentvolumeclaims': () => core.listPersistentVolumeClaimForAllNamespaces({ labelSelector }),
};
await Promise.all(
  Object.entries(lists).map(([path, list]) =>
    makeInformer(config, path, list, path.startsWith('/api/') ? labelSelector : undefined).start(),
  ),
);
console.log('ready');
