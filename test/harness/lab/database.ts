// Does by hand, one step at a time, what the operator and the kubelet would do for one Cluster.
import { randomUUID } from 'node:crypto';
import { startInstance } from '../support/instances.ts';
import * as make from '../support/objects.ts';
import { until } from '../support/wait.ts';
import { pathOf } from './api.ts';

export class Database {
  /** Only the resource and its ServiceAccount: the operator has created nothing else yet. */
  static async create(lab, namespace, { name = 'pg', serviceAccount = true, ...spec } = {}) {
    if (serviceAccount)
      await lab.api.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
    return Object.assign(new Database(), {
      lab,
      namespace,
      name,
      resource: await lab.api.create(make.cluster(namespace, name, spec)),
    });
  }

  static async bootstrapping(lab, namespace, { role = 'initdb', job, volume, ...spec } = {}) {
    const database = await Database.create(lab, namespace, spec);
    const first = `${database.name}-1`;
    await database.addClaim(first, { volume });
    await database.setStatus(
      { phase: 'Setting up primary', targetPrimary: first, instances: 1, pvcCount: 1, jobCount: 1 },
      make.readyCondition(false),
    );
    database.job = await database.addJob(first, role, job);
    return database;
  }

  static async serving(lab, namespace, spec = {}) {
    const database = await Database.create(lab, namespace, spec);
    await database.serve();
    return database;
  }

  get api() {
    return this.lab.api;
  }

  async serve(count = this.resource.spec.instances) {
    const names = Array.from({ length: count }, (_, index) => `${this.name}-${index + 1}`);
    for (const name of names) {
      if (this.job && name === names[0])
        await this.api.patch(make.claim(this.resource, name), {
          metadata: { annotations: { 'cnpg.io/pvcStatus': 'ready' } },
        });
      else await this.addClaim(name, { state: 'ready' });
      await this.addPod(name, name === names[0] ? 'primary' : 'replica');
    }
    const primary = { currentPrimary: names[0], targetPrimary: names[0] };
    const counts = {
      instances: count,
      pvcCount: count,
      readyInstances: count,
      instancesStatus: { healthy: names },
      jobCount: null,
    };
    await this.setStatus({ phase: make.HEALTHY, ...primary, ...counts }, make.readyCondition(true));
    if (this.job) await this.api.remove(this.job);
  }

  async addClaim(instance, { state, volume = true } = {}) {
    const claim = make.claim(this.resource, instance, state);
    if (!volume) return this.api.create(claim);
    const name = `pv-${randomUUID()}`;
    const { metadata } = await this.api.create({ ...claim, spec: { ...claim.spec, volumeName: name } });
    await this.api.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: {
        capacity: claim.spec.resources.requests,
        accessModes: claim.spec.accessModes,
        storageClassName: claim.spec.storageClassName,
        claimRef: { namespace: this.namespace, name: instance, uid: metadata.uid },
        hostPath: { path: `/never-mounted/${name}` },
      },
    });
    // After restarts of the API server, the controller manager can back off for a minute or more.
    return until(
      'the claim to bind',
      async () => (await this.api.get(claim)).status.phase === 'Bound',
      180_000,
    );
  }

  addJob(instance, role, spec?) {
    return this.api.create(make.job(this.resource, instance, role, spec));
  }

  async addPod(instance, role, status = make.running('postgres')) {
    const pod = make.instancePod(this.resource, instance, role);
    await this.api.create({ ...pod, spec: { ...pod.spec, nodeName: 'node-1' } });
    return this.api.setStatus(pod, status);
  }

  pod(serial = 1) {
    return make.instancePod(this.resource, `${this.name}-${serial}`);
  }

  /** Gives each ready pod, in order, a stand-in for its metrics and status, and returns those. */
  serveStatistics(...states) {
    return Promise.all(
      states.map(async (state, index) => {
        const instance = await startInstance(state);
        await this.api.call('PATCH', `${pathOf(this.pod(index + 1))}/status`, {
          status: { podIP: instance.ip },
        });
        return instance;
      }),
    );
  }

  /** The pod that the real Job controller has made and the real scheduler has placed. */
  jobPod(job = this.job) {
    return until("the Job's pod", async () => {
      const pods = await this.api.list(
        'v1',
        'Pod',
        this.namespace,
        `labelSelector=job-name=${job.metadata.name}`,
      );
      return pods.find(
        ({ spec, status }) => spec.nodeName && !['Failed', 'Succeeded'].includes(status.phase),
      );
    });
  }

  async endAttempt(exitCode, log = '', job = this.job) {
    const pod = await this.jobPod(job);
    const [{ name }] = pod.spec.containers;
    this.lab.kubelet.setLog(pod, name, log);
    await this.api.setStatus(pod, make.ended(name, exitCode));
  }

  /** The phase stays as it was, as it does with the real operator. */
  async crash({ serial = 1, log = '', ...how } = {}) {
    this.lab.kubelet.setLog(this.pod(serial), 'postgres', log);
    await this.api.setStatus(this.pod(serial), make.crashLooping(how));
    if (this.resource.spec.instances === 1) {
      await this.setStatus({
        readyInstances: null,
        instancesStatus: { healthy: null, replicating: [`${this.name}-1`] },
      });
    }
  }

  /** A drain replaces the pod and keeps the claim, but a local volume's new home is empty. */
  async drain(serial) {
    await this.api.remove(this.pod(serial));
    this.lab.kubelet.setLog(this.pod(serial), 'postgres', make.EMPTY_VOLUME);
    await this.addPod(`${this.name}-${serial}`, 'replica', make.crashLooping());
  }

  recover(serial = 1) {
    return this.api.setStatus(this.pod(serial), make.running('postgres'));
  }

  annotate(annotations) {
    return this.api.patch(this.resource, { metadata: { annotations } });
  }

  /** Conditions are written as the operator writes them: the whole list, under an optimistic lock. */
  async setStatus(status, ...conditions) {
    for (;;) {
      const current = await this.api.get(this.resource);
      const kept = (current.status?.conditions ?? []).filter(
        ({ type }) => !conditions.some((next) => next.type === type),
      );
      try {
        return await this.api.call('PATCH', `${pathOf(this.resource)}/status`, {
          metadata: { resourceVersion: current.metadata.resourceVersion },
          status: { ...status, conditions: [...kept, ...conditions] },
        });
      } catch (error) {
        if (error.status !== 409) throw error;
      }
    }
  }

  async conditions() {
    const { status } = await this.api.get(this.resource);
    return Object.fromEntries((status?.conditions ?? []).map((condition) => [condition.type, condition]));
  }

  /** Waits for `Type=Status/Reason`, and returns that condition. */
  async reaches(expected, timeout?) {
    const [type] = expected.split('=');
    let seen;
    const check = async () => {
      seen = (await this.conditions())[type];
      return `${type}=${seen?.status}/${seen?.reason}` === expected && seen;
    };
    return until(expected, check, timeout).catch((error) => {
      throw new Error(`${error.message} on ${this.namespace}/${this.name}; it is ${JSON.stringify(seen)}`);
    });
  }

  events() {
    return this.api.list('v1', 'Event', this.namespace);
  }
}
