// The life of one pod, from its volumes to its deletion.
import { randomBytes } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { api, inTurn, timestamp, unlessMissing } from '../api.ts';
import { inMemory } from '../state.ts';
import { Container } from './container.ts';
import { connect } from './network.ts';
import { pause } from './pause.ts';
import { statusOf } from './pod-status.ts';
import { setUpVolume, shows } from './volumes.ts';

export const podFolder = (uid) => inMemory('pods', uid);

export class Pod {
  volumes = new Map();
  #deletion = new AbortController();
  ending = this.#deletion.signal;
  #nextReport = inTurn();
  #nextEvent = inTurn();
  #nextRefresh = inTurn();
  #events = new Map();
  #reported;
  #life;

  constructor(object, images) {
    const { name, namespace, uid } = object.metadata;
    Object.assign(this, { object, images, name, namespace, uid, folder: podFolder(uid) });
    this.path = `/api/v1/namespaces/${namespace}/pods/${name}`;
    [this.inits, this.mains] = ['initContainers', 'containers'].map((list) =>
      (this.spec[list] ?? []).map((container) => new Container(this, list, container.name)),
    );
    this.#life = this.#live().catch((error) => console.error(this.path, error));
  }

  get spec() {
    return this.object.spec;
  }

  report() {
    return this.#nextReport(async () => {
      const status = statusOf(this, this.#reported);
      if (isDeepStrictEqual(status, this.#reported)) return;
      // The UID keeps it from a later pod of the same name.
      await api()
        .call('PATCH', `${this.path}/status`, { metadata: { uid: this.uid }, status })
        .catch(unlessMissing);
      this.#reported = status;
    });
  }

  event(type, reason, message, fieldPath?) {
    const { name, namespace, uid } = this;
    const [key, time] = [`${reason} ${fieldPath} ${message}`, timestamp()];
    const event = this.#events.get(key) ?? { id: `${name}.${randomBytes(8).toString('hex')}`, count: 0 };
    this.#events.set(key, event);
    const [path, latest] = [
      `/api/v1/namespaces/${namespace}/events`,
      { count: ++event.count, lastTimestamp: time },
    ];
    this.#nextEvent(() =>
      latest.count > 1
        ? api().call('PATCH', `${path}/${event.id}`, latest)
        : api().call('POST', path, {
            metadata: { name: event.id },
            involvedObject: { apiVersion: 'v1', kind: 'Pod', name, namespace, uid, fieldPath },
            ...{ type, reason, message, firstTimestamp: time, ...latest },
            source: { component: 'kubelet', host: this.spec.nodeName },
            reportingComponent: 'kubelet',
          }),
    );
  }

  /** Shows the running containers a Secret or a ConfigMap that has changed. */
  refresh({ metadata: { namespace, name } }) {
    if (namespace !== this.namespace) return;
    for (const volume of this.spec.volumes ?? [])
      if (shows(volume, name))
        this.#nextRefresh(() => this.volumes.has(volume.name) && setUpVolume(this, volume));
  }

  /** A second call, with less grace, hurries the first. */
  async terminate(graceSeconds) {
    const isFirst = !this.ending.aborted;
    this.#deletion.abort();
    for (const container of [...this.inits, ...this.mains])
      if (!container.isSidecar || graceSeconds === 0) void container.stop(graceSeconds);
    if (!isFirst) return;
    await this.#life;
    const options = { gracePeriodSeconds: 0, preconditions: { uid: this.uid } };
    await api()
      .call('DELETE', this.path, options)
      .catch((error) => error.status === 409 || unlessMissing(error));
    rmSync(this.folder, { recursive: true, force: true });
  }

  async #mount(volume) {
    for (let delay = 1; !this.ending.aborted; delay = Math.min(delay * 2, 16)) {
      try {
        return this.volumes.set(volume.name, await setUpVolume(this, volume));
      } catch ({ message }) {
        this.event(
          'Warning',
          'FailedMount',
          `MountVolume.SetUp failed for volume "${volume.name}" : ${message}`,
        );
        await pause(delay, this.ending);
      }
    }
  }

  async #runContainers() {
    const [sidecars, finished] = [[], new AbortController()];
    let isInitialized = true;
    for (const container of this.inits) {
      if (container.isSidecar) {
        sidecars.push(container.keepRunning(finished.signal));
        while (!container.status.started && !this.ending.aborted) await pause(0.5, this.ending);
      } else isInitialized = await container.keepRunning(this.ending);
      if (!isInitialized) break;
    }
    if (isInitialized) await Promise.all(this.mains.map((container) => container.keepRunning(this.ending)));
    finished.abort();
    for (const container of this.inits.toReversed())
      await container.stop(this.spec.terminationGracePeriodSeconds);
    await Promise.all(sidecars);
  }

  async #live() {
    mkdirSync(this.folder, { recursive: true });
    this.report();
    for (const volume of this.spec.volumes ?? []) await this.#mount(volume);
    const { ip, disconnect } = await connect(join(this.folder, 'net'));
    this.ip = ip;
    await this.#runContainers();
    this.isDone = true;
    await this.report();
    await disconnect();
    this.volumes.clear();
    rmSync(join(this.folder, 'volumes'), { recursive: true, force: true });
  }
}
