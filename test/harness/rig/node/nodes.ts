import { api, timestamp } from '../api.ts';
import { GATEWAY, KUBELET_PORT } from '../state.ts';

const ROOM = { cpu: '16', memory: '64Gi', pods: '110' };

/** Every node is this machine, and one kubelet serves them all. */
export const addNode = (name, { labels = {}, taints = [] } = {}) =>
  api().call('POST', '/api/v1/nodes', {
    metadata: { name, labels: { 'kubernetes.io/hostname': name, ...labels } },
    spec: { taints },
    status: {
      capacity: ROOM,
      allocatable: ROOM,
      addresses: [{ type: 'InternalIP', address: GATEWAY }],
      conditions: [
        { type: 'Ready', status: 'True', reason: 'KubeletReady', lastTransitionTime: timestamp() },
      ],
      daemonEndpoints: { kubeletEndpoint: { Port: KUBELET_PORT } },
    },
  });
