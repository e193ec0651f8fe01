// What can be done to a database of Zalando's operator.
import { join } from 'node:path';
import { api, unlessMissing } from '../../api.ts';
import { Database } from '../../database.ts';
import { postgres } from '../../postgres.ts';

export const API_VERSION = 'acid.zalan.do/v1';

const roleOf = ({ metadata }) => metadata.labels['spilo-role'];

export class Postgresql extends Database {
  /** Older operators want the team's name first. */
  name = 'acid-pg';

  get #object() {
    const metadata = { namespace: this.namespace, name: this.name };
    return { apiVersion: API_VERSION, kind: 'postgresql', metadata };
  }

  declare({ parameters, ...spec } = {}) {
    return this.submit({
      ...this.#object,
      spec: {
        teamId: 'acid',
        numberOfInstances: 1,
        volume: { size: '1Gi' },
        postgresql: { version: String(postgres().major), parameters },
        users: { app: [] },
        databases: { app: 'app' },
        ...spec,
      },
    });
  }

  read() {
    return api().get(this.#object);
  }

  change(spec) {
    return this.edit(this.#object, spec);
  }

  async phase() {
    return (await this.read()).status?.PostgresClusterStatus;
  }

  async instances() {
    const pods = await this.list('Pod', 'v1', 'application=spilo');
    return pods.filter(({ metadata }) => !metadata.deletionTimestamp);
  }

  async leader() {
    return (await this.instances()).find((pod) => roleOf(pod) === 'master')?.metadata.name;
  }

  /** What Patroni says of a member. */
  async member(pod) {
    return JSON.parse((await this.get('Pod', pod)).metadata.annotations?.status ?? '{}');
  }

  /** A failed status may stay until the next sync, half an hour later, so only work in progress counts against it. */
  async isHealthy() {
    const { spec, status } = await this.read();
    const roles = (await this.instances()).map(roleOf).filter(Boolean).sort();
    const wanted = ['master', ...Array(spec.numberOfInstances - 1).fill('replica')];
    return (
      !/^(?:Creating|Updating|)$/.test(status?.PostgresClusterStatus ?? '') && roles.join() === wanted.join()
    );
  }

  async isStreaming() {
    const query = `select count(*) from pg_stat_replication where state = 'streaming'`;
    const count = await this.sql(await this.leader(), query);
    return Number(count) === (await this.read()).spec.numberOfInstances - 1;
  }

  async login() {
    const password = await this.secret(this.secretOf('app'), 'password');
    return { service: this.name, user: 'app', password, database: 'app' };
  }

  secretOf(user) {
    return `${user}.${this.name}.credentials.postgresql.acid.zalan.do`;
  }

  async delete() {
    await api().remove(this.#object).catch(unlessMissing);
    await super.delete();
  }

  exec(pod, ...command) {
    return this.kubectl('exec', pod, '-c', this.container, '--', ...command);
  }

  patronictl(...args) {
    return this.exec(`${this.name}-0`, 'patronictl', ...args);
  }

  /** Behind Patroni's back. */
  pgCtl(pod, ...args) {
    return this.exec(
      pod,
      'setpriv',
      '--reuid=postgres',
      '--regid=postgres',
      '--clear-groups',
      'pg_ctl',
      ...args,
    );
  }

  async dataFile(pod, path = '') {
    return join(await this.volume(`pgdata-${pod}`), 'pgroot/data', path);
  }
}
