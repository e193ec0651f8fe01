// What can be done to a CloudNativePG Cluster.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { api, unlessMissing } from '../../api.ts';
import { Database } from '../../database.ts';
import { postgresImage } from './images.ts';

export const API_VERSION = 'postgresql.cnpg.io/v1';

/** Small enough for several databases on one machine. */
const PARAMETERS = {
  shared_buffers: '32MB',
  max_wal_size: '64MB',
  min_wal_size: '32MB',
  wal_keep_size: '32MB',
};

/** On a busy machine, the defaults would stop a primary that is only slow. */
const PATIENT = {
  primaryLease: { leaseDurationSeconds: 120, renewDeadlineSeconds: 100, retryPeriodSeconds: 8 },
  probes: {
    startup: { timeoutSeconds: 30 },
    readiness: { timeoutSeconds: 30 },
    liveness: { timeoutSeconds: 30, periodSeconds: 30, failureThreshold: 10 },
  },
};

export class Cluster extends Database {
  get #object() {
    return {
      apiVersion: API_VERSION,
      kind: 'Cluster',
      metadata: { namespace: this.namespace, name: this.name },
    };
  }

  declare({ postgresql = {}, ...spec } = {}) {
    return this.submit({
      ...this.#object,
      spec: {
        instances: 1,
        imageName: postgresImage(),
        storage: { size: '1Gi' },
        postgresql: { ...postgresql, parameters: { ...PARAMETERS, ...postgresql.parameters } },
        ...PATIENT,
        ...spec,
      },
    });
  }

  read() {
    return api().get(this.#object);
  }

  async status() {
    return (await this.read()).status;
  }

  async isHealthy() {
    const { spec, status } = await this.read();
    const pods = await this.list('Pod', 'v1', 'cnpg.io/podRole=instance');
    const ready = pods.filter(
      (pod) => !pod.metadata.deletionTimestamp && pod.status.containerStatuses?.[0].ready,
    );
    return status?.phase === 'Cluster in healthy state' && ready.length === spec.instances;
  }

  /** Every replica streams from the primary. One that cannot may be Ready all the same. */
  async isStreaming() {
    const { spec, status } = await this.read();
    const count = await this.sql(
      status.currentPrimary,
      `select count(*) from pg_stat_replication where state = 'streaming'`,
    );
    return Number(count) === spec.instances - 1;
  }

  async login() {
    const { database = 'app', secret } = (await this.read()).spec.bootstrap?.initdb ?? {};
    const [user, password] = await Promise.all(
      ['username', 'password'].map((key) => this.secret(secret?.name ?? 'pg-app', key)),
    );
    return { service: 'pg-rw', user, password, database };
  }

  async delete() {
    await api().remove(this.#object).catch(unlessMissing);
    await super.delete();
  }

  /** Adds a Backup, a Pooler or a Database of this Cluster. */
  attach(kind, name, spec = {}) {
    return this.add(API_VERSION, kind, name, { spec: { cluster: { name: this.name }, ...spec } });
  }

  change(spec) {
    return this.edit(this.#object, spec);
  }

  annotate(key, value) {
    return api().patch(this.#object, { metadata: { annotations: { [key]: value } } });
  }

  /** A path in an instance's data directory. */
  async dataFile(pod, path = '') {
    return join(await this.volume(pod), 'pgdata', path);
  }

  /** As `kubectl cnpg promote` does. */
  switchOver(pod) {
    return api().setStatus(this.#object, {
      targetPrimary: pod,
      targetPrimaryTimestamp: new Date().toISOString().replace('Z', '000Z'),
      phase: 'Switchover in progress',
      phaseReason: `Switching over to ${pod}`,
    });
  }

  async fence(pod) {
    await this.annotate('cnpg.io/fencedInstances', JSON.stringify([pod]));
    const pidFile = await this.dataFile(pod, 'postmaster.pid');
    await this.until(`${pod} to stop`, () => !existsSync(pidFile));
  }

  unfence() {
    return this.annotate('cnpg.io/fencedInstances', null);
  }
}
