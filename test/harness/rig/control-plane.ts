// Unlike the lab's, this control plane listens where pods look for it.
import { spawn } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import { openSync, writeFileSync } from 'node:fs';
import { eventually } from '../support/wait.ts';
import { api } from './api.ts';
import { API_ADDRESS, GATEWAY, inMemory, inState, SERVICE_RANGE, settings, STATE } from './state.ts';

const ETCD = 'http://127.0.0.1:2379';

function start(program, flags) {
  const log = openSync(inState(`${program}.log`), 'w');
  const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
  spawn(program, args, { cwd: STATE, stdio: ['ignore', log, log] }).on('exit', () => {
    console.error(`${program} has ended`);
    process.exit(1);
  });
}

function writeCredentials() {
  const { token } = settings();
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(inState('sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
  writeFileSync(inState('tokens.csv'), `${token},admin,admin,system:masters\n`);
  const cluster = {
    server: `https://${API_ADDRESS}`,
    'certificate-authority': inState('certs/apiserver.crt'),
  };
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'rig',
    clusters: [{ name: 'rig', cluster }],
    users: [{ name: 'admin', user: { token } }],
    contexts: [{ name: 'rig', context: { cluster: 'rig', user: 'admin' } }],
  };
  writeFileSync(inState('kubeconfig'), JSON.stringify(kubeconfig));
}

export async function startControlPlane() {
  writeCredentials();
  start('etcd', { 'data-dir': inMemory('etcd'), 'listen-client-urls': ETCD, 'advertise-client-urls': ETCD });
  start('kube-apiserver', {
    'etcd-servers': ETCD,
    'cert-dir': 'certs',
    'bind-address': API_ADDRESS,
    'secure-port': 443,
    'advertise-address': GATEWAY,
    'endpoint-reconciler-type': 'none',
    'service-cluster-ip-range': SERVICE_RANGE,
    'token-auth-file': 'tokens.csv',
    'authorization-mode': 'RBAC',
    'allow-privileged': true,
    'service-account-issuer': `https://${API_ADDRESS}`,
    'service-account-key-file': 'sa.key',
    'service-account-signing-key-file': 'sa.key',
    'disable-admission-plugins': 'TaintNodesByCondition',
    'kubelet-preferred-address-types': 'InternalIP',
    // The WebSocket of `kubectl exec` then reaches the kubelet as it is, and not as SPDY.
    'feature-gates': 'TranslateStreamCloseWebsocketRequests=false',
  });
  await eventually(() => api().call('GET', '/readyz'), 300_000, 1000);

  const common = { kubeconfig: 'kubeconfig', 'leader-elect': false, 'secure-port': 0 };
  start('kube-controller-manager', {
    ...common,
    'service-account-private-key-file': 'sa.key',
    'root-ca-file': 'certs/apiserver.crt',
    'flex-volume-plugin-dir': 'flex',
    'pvclaimbinder-sync-period': '5s',
    // The nodes send no heartbeats, so these two would declare them dead and remove their pods.
    controllers: '*,-node-lifecycle-controller,-pod-garbage-collector-controller',
  });
  start('kube-scheduler', common);
}
