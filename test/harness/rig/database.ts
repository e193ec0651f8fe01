// A database named `pg` in a namespace of its own, and what can be done to it under any operator.
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/wait.ts';
import { api, unlessMissing } from './api.ts';
import { addNode } from './node/nodes.ts';
import { podFolder } from './node/pod.ts';
import { addClass, volumeFolder } from './node/storage.ts';
import { postgres } from './postgres.ts';
import { childOf, run } from './processes.ts';

const ROWS = 1000;

export abstract class Database {
  name = 'pg';
  namespace = `db-${randomBytes(3).toString('hex')}`;
  /** The container that runs PostgreSQL. */
  container = 'postgres';
  /** If set, it sees each manifest before that is applied. */
  onManifest;
  #cleanups = [];
  #checksum;

  constructor(operator) {
    this.operator = operator;
  }

  /** Declares the database and does not wait. */
  abstract declare(spec?);
  /** Every instance is ready and the operator has nothing left to do. */
  abstract isHealthy(): Promise<boolean>;
  /** The application's login: the read-write `service`, and `user`, `password` and `database`. */
  abstract login(): Promise<object>;

  async open() {
    await api().create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.namespace } });
    await this.until('the namespace', () => this.get('ServiceAccount', 'default'));
    return this;
  }

  async submit(manifest) {
    await this.onManifest?.(manifest);
    return api().create(manifest);
  }

  async edit(object, spec) {
    if (this.onManifest) {
      const type = `${object.kind}.${object.apiVersion.split('/')[0]}`;
      const patch = ['--type=merge', '-p', JSON.stringify({ spec }), '--dry-run=client', '-o', 'json'];
      const edited = JSON.parse(await this.kubectl('patch', type, this.name, ...patch));
      await this.onManifest({ ...object, spec: edited.spec });
    }
    return api().patch(object, { spec });
  }

  /** Declares it, waits for it, and writes rows that must outlive the fault. */
  async create(spec?) {
    await this.declare(spec);
    await this.untilHealthy();
    await this.until('a login', () => this.query('select 1'));
    await this.query(
      `create table known as select n, md5(random()::text) from generate_series(1, ${ROWS}) n`,
    );
    this.#checksum = await this.sumRows();
  }

  sumRows() {
    return this.query(`select md5(string_agg(md5, '' order by n)) from known`);
  }

  /** Fails unless a client can write, and finds the rows that `create` wrote. */
  async checkServes() {
    await this.query(
      'create table if not exists visits (at timestamptz)',
      'insert into visits values (now())',
    );
    if (this.#checksum && this.#checksum !== (await this.sumRows()))
      throw new Error('the known rows have changed');
  }

  /** Another database, deleted with this one. */
  async neighbour() {
    const other = await new this.constructor(this.operator).open();
    this.onDelete(() => other.delete());
    return other;
  }

  onDelete(cleanup) {
    this.#cleanups.push(cleanup);
  }

  async delete() {
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup();
    await api().call('DELETE', `/api/v1/namespaces/${this.namespace}`).catch(unlessMissing);
    await api().call('DELETE', `/api/v1/namespaces/${this.namespace}/pods?gracePeriodSeconds=0`);
  }

  until(what, check, seconds = 600) {
    return until(what, check, seconds * 1000, 3000);
  }

  untilHealthy(seconds?) {
    return this.until('a healthy database', () => this.isHealthy(), seconds);
  }

  kubectl(...args) {
    return run(['kubectl', '-n', this.namespace, ...args]);
  }

  add(apiVersion, kind, name, body) {
    return api().create({ apiVersion, kind, metadata: { namespace: this.namespace, name }, ...body });
  }

  get(kind, name, apiVersion = 'v1') {
    return api().get({ apiVersion, kind, metadata: { namespace: this.namespace, name } });
  }

  list(kind, apiVersion = 'v1', selector = '') {
    return api().list(apiVersion, kind, this.namespace, `labelSelector=${encodeURIComponent(selector)}`);
  }

  events() {
    return this.list('Event');
  }

  async secret(name, key) {
    return Buffer.from((await this.get('Secret', name)).data[key], 'base64').toString();
  }

  /** Nodes that only this database may use, so that a drain disturbs no other. Returns how to ask for them. */
  async ownNodes(count) {
    const nodeSelector = { pool: this.namespace };
    for (let serial = 1; serial <= count; serial++) {
      const name = `${this.namespace}-node-${serial}`;
      await addNode(name, { labels: nodeSelector, taints: [{ key: 'dedicated', effect: 'NoSchedule' }] });
      this.onDelete(() => api().call('DELETE', `/api/v1/nodes/${name}`));
    }
    return { nodeSelector, tolerations: [{ key: 'dedicated', operator: 'Exists' }] };
  }

  /** Starts `kubectl drain` on a pod's node. Its process is `draining`, with its `complaints` so far. */
  async drain(pod) {
    const { nodeName } = (await this.get('Pod', pod)).spec;
    this.draining = this.start(['kubectl', 'drain', nodeName, '--delete-emptydir-data']);
  }

  /** A storage class that cannot expand. It is this database's own, so that a fix may change it. */
  async fixedSizeClass() {
    const name = `fixed-size-${this.namespace}`;
    await addClass(name, { isDefault: false, canExpand: false });
    this.onDelete(() => api().call('DELETE', `/apis/storage.k8s.io/v1/storageclasses/${name}`));
    return name;
  }

  /** The folder behind a claim. */
  async volume(claim) {
    return volumeFolder((await this.get('PersistentVolumeClaim', claim)).spec.volumeName);
  }

  /** The first process of a pod's PostgreSQL container. */
  async pid(pod) {
    const { metadata } = await this.get('Pod', pod);
    return childOf(readFileSync(join(podFolder(metadata.uid), `${this.container}.pid`), 'utf8'));
  }

  async kill(pod) {
    process.kill(await this.pid(pod), 'SIGKILL');
  }

  /** Makes an address unreachable from a pod, until that pod is replaced. */
  cutOff(pod, address) {
    return this.#route(pod, 'add', 'unreachable', address);
  }

  reconnect(pod) {
    return this.#route(pod, 'flush', 'type', 'unreachable');
  }

  async #route(pod, ...args) {
    await run(['nsenter', `--target=${await this.pid(pod)}`, '--net', 'ip', 'route', ...args]);
  }

  async containerStatus(pod) {
    return (await this.get('Pod', pod)).status.containerStatuses.find(({ name }) => name === this.container);
  }

  /** Runs SQL as the superuser, inside a pod. */
  sql(pod, ...statements) {
    return this.kubectl(
      'exec',
      pod,
      '-c',
      this.container,
      '--',
      'psql',
      '-U',
      'postgres',
      ...psqlFlags(statements),
    );
  }

  async clientEnvironment(through?) {
    const { service, user, password, database } = await this.login();
    return {
      PATH: postgres().bin,
      PGHOST: (await this.get('Service', through ?? service)).spec.clusterIP,
      PGUSER: user,
      PGPASSWORD: password,
      PGDATABASE: database,
      PGAPPNAME: 'orders-api',
    };
  }

  /** Runs SQL as the application does, through the read-write Service. */
  query(...statements) {
    return this.queryThrough(undefined, ...statements);
  }

  async queryThrough(service, ...statements) {
    return run(['psql', ...psqlFlags(statements)], {
      env: await this.clientEnvironment(service),
      timeout: 30_000,
    });
  }

  /** Starts a program that may run until the database is deleted. Its input stays open. */
  start([program, ...args], env = process.env) {
    const child = spawn(program, args, { env, stdio: ['pipe', 'ignore', 'pipe'] });
    child.complaints = '';
    child.stderr.on('data', (text) => (child.complaints += text));
    this.onDelete(() => child.kill());
    return child;
  }

  /** Fills so many WAL segments, and lets the server recycle those that nothing holds. */
  writeWal(pod, segments) {
    const segment = [
      `select pg_logical_emit_message(false, 'app', 'x')`,
      'select pg_switch_wal()',
      'checkpoint',
    ];
    return this.sql(pod, ...Array(segments).fill(segment).flat());
  }
}

const psqlFlags = (statements) => [
  '-XqAt',
  '-v',
  'ON_ERROR_STOP=1',
  ...statements.flatMap((sql) => ['-c', sql]),
];
