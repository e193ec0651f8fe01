// A real etcd, API server, controller manager and scheduler, on free loopback ports.
import { spawn } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually, freePorts } from '../support/wait.ts';
import { apiClient } from './api.ts';

export class ControlPlane {
  dir = mkdtempSync(join(tmpdir(), 'pgwhy-lab-'));
  token = randomUUID();
  apiServerFlags = {};
  #processes = new Map();
  #stopped = false;

  constructor(path) {
    this.path = path;
  }

  /** `controllers: false` leaves only etcd and the API server. */
  async start({ controllers = true } = {}) {
    [this.etcdPort, this.peerPort, this.port] = await freePorts(3);
    this.server = `https://127.0.0.1:${this.port}`;
    const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    writeFileSync(join(this.dir, 'sa.key'), privateKey.export({ type: 'pkcs1', format: 'pem' }));
    writeFileSync(join(this.dir, 'tokens.csv'), `${this.token},admin,admin,system:masters\n`);

    const [client, peer] = [this.etcdPort, this.peerPort].map((port) => `http://127.0.0.1:${port}`);
    this.#spawn('etcd', {
      'data-dir': 'etcd',
      'unsafe-no-fsync': true,
      'listen-client-urls': client,
      'advertise-client-urls': client,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    await this.startApiServer();

    this.kubeconfig = this.writeKubeconfig('admin', { token: this.token });
    if (!controllers) return;
    const common = { kubeconfig: this.kubeconfig, 'leader-elect': false, 'secure-port': 0 };
    this.#spawn('kube-controller-manager', {
      ...common,
      'service-account-private-key-file': 'sa.key',
      'flex-volume-plugin-dir': 'flex',
      // The binder often misses a new volume until its next pass.
      'pvclaimbinder-sync-period': '500ms',
      'kube-api-qps': 200,
      'kube-api-burst': 400,
      // With no kubelet, these two would declare the node dead and remove its pods.
      controllers: '*,-node-lifecycle-controller,-pod-garbage-collector-controller',
    });
    this.#spawn('kube-scheduler', common);
    await this.#await('kube-controller-manager', () =>
      this.api.call('GET', '/api/v1/namespaces/default/serviceaccounts/default'),
    );
  }

  async startApiServer() {
    this.#spawn('kube-apiserver', {
      'etcd-servers': `http://127.0.0.1:${this.etcdPort}`,
      'cert-dir': 'certs',
      'secure-port': this.port,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'token-auth-file': 'tokens.csv',
      'authorization-mode': 'RBAC',
      'service-account-issuer': this.server,
      'service-account-key-file': 'sa.key',
      'service-account-signing-key-file': 'sa.key',
      'service-cluster-ip-range': '127.96.0.0/16',
      'disable-admission-plugins': 'TaintNodesByCondition',
      'kubelet-preferred-address-types': 'InternalIP',
      ...this.apiServerFlags,
    });
    await this.#await('kube-apiserver', async () => {
      this.api?.close();
      this.api = apiClient({ server: this.server, ca: this.tls().cert, token: this.token });
      await this.api.call('GET', '/readyz');
    });
  }

  killApiServer() {
    return this.#kill('kube-apiserver');
  }

  signal(program, signal) {
    this.#processes.get(program).child.kill(signal);
  }

  /** A call to etcd's own JSON API. */
  async etcd(path, body) {
    const response = await fetch(`http://127.0.0.1:${this.etcdPort}/v3/${path}`, {
      method: 'POST',
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`etcd: ${await response.text()}`);
    return response.json();
  }

  tls() {
    const read = (name) => readFileSync(join(this.dir, 'certs', name));
    return { cert: read('apiserver.crt'), key: read('apiserver.key') };
  }

  writeKubeconfig(name, { token, namespace, server = this.server }) {
    const file = join(this.dir, `${name}.kubeconfig`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'lab',
      clusters: [
        {
          name: 'lab',
          cluster: { server, 'certificate-authority': join(this.dir, 'certs', 'apiserver.crt') },
        },
      ],
      users: [{ name, user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: name, namespace } }],
    };
    writeFileSync(file, JSON.stringify(config));
    return file;
  }

  async stop() {
    this.#stopped = true;
    this.api?.close();
    await Promise.all([...this.#processes.keys()].map((program) => this.#kill(program)));
    rmSync(this.dir, { recursive: true, force: true });
  }

  #spawn(program, flags) {
    if (this.#stopped) throw new Error('the lab was stopped');
    const log = openSync(join(this.dir, `${program}.log`), 'a');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const child = spawn(program, args, {
      cwd: this.dir,
      env: { PATH: this.path },
      stdio: ['ignore', log, log],
    });
    closeSync(log);
    this.#processes.set(program, { child, ended: once(child, 'close').catch(() => undefined) });
  }

  async #kill(program) {
    const { child, ended } = this.#processes.get(program);
    child.kill('SIGKILL');
    await ended;
  }

  async #await(program, check) {
    const hasDied = () => this.#stopped || this.#processes.get(program).child.exitCode !== null;
    const failure = await eventually(
      async () => (hasDied() ? 'it exited' : void (await check())),
      90_000,
    ).catch(String);
    if (!failure) return;
    const log = readFileSync(join(this.dir, `${program}.log`), 'utf8')
      .trim()
      .split('\n')
      .slice(-3)
      .join('\n');
    throw new Error(`${program} did not start (${failure}):\n${log}`);
  }
}
