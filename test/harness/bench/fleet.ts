// Fills the lab with databases. The API server makes one of each object, and copies of those go straight into etcd.
import { randomUUID } from 'node:crypto';
import * as make from '../support/objects.ts';
import { until } from '../support/wait.ts';
import { fullClusterStatus, fullPod, fullStatus } from './objects.ts';

const [NAMESPACE, NAME] = ['template-namespace', 'template-name'];
const PREFIXES = {
  Cluster: 'postgresql.cnpg.io/clusters',
  Pod: 'pods',
  PersistentVolumeClaim: 'persistentvolumeclaims',
  Job: 'jobs',
  Event: 'events',
  ResourceQuota: 'resourcequotas',
};
const NAMESPACES = 50;
const LONG_AGO = make.iso(Date.now() - 86_400_000);
export const REFUSAL =
  'Error creating: pods "x" is forbidden: violates PodSecurity "restricted:latest": runAsNonRoot != true';

export const placeOf = (index, prefix = 'pg') => ({
  namespace: `team-${index % NAMESPACES}`,
  name: `${prefix}-db${index}`,
});

/** Each database's pods share an address, from which the stand-in for their metrics tells the database. */
export const addressOf = (index) => `10.244.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;

export class Fleet {
  size = 0;
  /** The Cluster and the primary of the first thousand, as they were stored, by name. */
  stored = new Map();

  static async create(lab) {
    const fleet = Object.assign(new Fleet(), { lab });
    const { api } = lab;
    for (const name of [
      NAMESPACE,
      ...Array.from({ length: NAMESPACES }, (_, index) => placeOf(index).namespace),
    ])
      await lab.namespace(name);
    await api.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { namespace: NAMESPACE, name: NAME },
    });
    const add = async (object, status) => api.setStatus(await api.create(object), status);
    const cluster = await add(
      make.cluster(NAMESPACE, NAME, { instances: 3 }),
      fullClusterStatus(NAME, LONG_AGO),
    );
    const objects = [cluster];
    for (const serial of [1, 2, 3]) {
      objects.push(
        await add(
          fullPod(cluster, `${NAME}-${serial}`, serial > 1 ? 'replica' : 'primary'),
          fullStatus(LONG_AGO),
        ),
      );
      objects.push(
        await add(make.claim(cluster, `${NAME}-${serial}`, 'ready'), {
          phase: 'Bound',
          capacity: { storage: '10Gi' },
        }),
      );
    }
    const job = await api.create(make.job(cluster, `${NAME}-1`, 'initdb'));
    const status = {
      phase: 'Setting up primary',
      targetPrimary: `${NAME}-1`,
      conditions: [make.readyCondition(false)],
    };
    const claim = structuredClone(objects[2]);
    claim.metadata.annotations['cnpg.io/pvcStatus'] = 'initializing';
    fleet.templates = { serving: objects, starting: [{ ...cluster, status }, claim, job] };
    fleet.podBytes = JSON.stringify(objects[1]).length;
    await fleet.erase([...objects, job]);
    return fleet;
  }

  #copy(template, { namespace, name }, createdAt) {
    const text = JSON.stringify(this.templates[template])
      .replaceAll(NAMESPACE, namespace)
      .replaceAll(NAME, name);
    const objects = JSON.parse(text.replaceAll(this.templates.serving[0].metadata.uid, randomUUID()));
    for (const { kind, metadata } of objects)
      Object.assign(
        metadata,
        { creationTimestamp: createdAt, resourceVersion: undefined },
        kind !== 'Cluster' && { uid: randomUUID() },
      );
    return objects;
  }

  async growTo(size) {
    for (; this.size < size; this.size += 10) {
      const objects = Array.from({ length: 10 }, (_, offset) =>
        this.#copy('serving', placeOf(this.size + offset), LONG_AGO),
      );
      for (const [offset, own] of objects.entries())
        for (const { kind, status } of own) if (kind === 'Pod') status.podIP = addressOf(this.size + offset);
      for (const [cluster, primary] of this.size < 1000 ? objects : [])
        this.stored.set(cluster.metadata.name, { cluster, primary });
      await this.write(objects.flat());
    }
    await this.#settle(placeOf(size - 1));
  }

  async changeSpecs(change) {
    const clusters = await this.lab.api.list('postgresql.cnpg.io/v1', 'Cluster');
    await this.write(
      clusters.map(({ metadata, spec, ...rest }) => ({
        ...rest,
        metadata: { ...metadata, resourceVersion: undefined },
        spec: { ...spec, ...change },
      })),
    );
  }

  restore() {
    return this.write([...this.stored.values()].flatMap(Object.values));
  }

  /** New databases whose Job has no pod yet. Returns the objects of each. */
  async addStarting(count, prefix) {
    const all = Array.from({ length: count }, (_, index) =>
      this.#copy('starting', placeOf(index, prefix), make.iso()),
    );
    await this.write(all.flat());
    return all;
  }

  /** Serving databases in one namespace, which do not count towards `size`. Returns the objects of each. */
  async addServing(count, prefix) {
    const places = Array.from({ length: count }, (_, index) => ({
      ...placeOf(0),
      name: `${prefix}-db${index}`,
    }));
    const all = places.map((place) => this.#copy('serving', place, LONG_AGO));
    await this.write(all.flat());
    await this.#settle(places.at(-1));
    return all;
  }

  async addUnrelated(count) {
    for (let index = 0; index < count; index += 50) {
      const pods = Array.from(
        { length: 50 },
        (_, offset) => this.#copy('serving', placeOf(index + offset, 'web'), LONG_AGO)[1],
      );
      for (const { metadata } of pods)
        Object.assign(metadata, { labels: { app: 'web' }, ownerReferences: undefined });
      await this.write([
        ...pods,
        ...pods.map((pod) => eventAbout(pod, 'BackOff', 'Back-off restarting failed container')),
      ]);
    }
    await this.#settle(placeOf(count - 1, 'web'));
  }

  write(objects) {
    return this.#transact(
      objects.map((object) => ({ requestPut: { key: keyOf(object), value: btoa(JSON.stringify(object)) } })),
    );
  }

  erase(objects) {
    return this.#transact(objects.map((object) => ({ requestDeleteRange: { key: keyOf(object) } })));
  }

  async #transact(operations) {
    while (operations.length > 0) await this.lab.etcd('kv/txn', { success: operations.splice(0, 70) });
  }

  /** Until the API server's cache has caught up. */
  #settle({ namespace, name }) {
    return until(
      'the cache',
      () => this.lab.api.call('GET', `/api/v1/namespaces/${namespace}/pods/${name}-1?resourceVersion=0`),
      300_000,
    );
  }
}

function keyOf({ kind, metadata: { namespace, name } }) {
  return btoa(`/registry/${PREFIXES[kind]}/${namespace}/${name}`);
}

export function eventAbout({ kind, metadata: { namespace, name, uid } }, reason, message) {
  return {
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace, name: `${name}.${reason.toLowerCase()}`, uid: randomUUID() },
    involvedObject: { kind, namespace, name, uid },
    type: 'Warning',
    reason,
    message,
    lastTimestamp: make.iso(),
  };
}
