// One database, its operator and its API server in memory, all of which may move between any two calls of pgwhy's.
import { ApiError, Unreachable } from '../../../shared/platform/kube/errors.ts';
import * as make from './objects.ts';
import { NOW } from './world.ts';

export const UNRECOVERABLE = 'alpha.cnpg.io/unrecoverable';
const MINUTE = 60_000;
const NAMES = ['pg-1', 'pg-2', 'pg-3'];

export class Simulation {
  now = NOW;
  pods = new Map();
  claims = new Map();
  /** Patches that timed out and may still land. */
  inFlight = [];
  #serial = 0;

  constructor(random) {
    this.random = random;
    this.cluster = this.#stamp(make.cluster('db', 'pg', { instances: 3 }));
    this.cluster.metadata.annotations = { 'pgwhy.io/auto-rebuild': 'true' };
    this.cluster.status = { phase: make.HEALTHY, currentPrimary: 'pg-1', targetPrimary: 'pg-1' };
    for (const name of NAMES) this.create(name, { isDamaged: name === 'pg-2' });
    this.now += 11 * MINUTE;
  }

  #stamp(object) {
    const serial = String(++this.#serial);
    Object.assign(object.metadata, {
      uid: `uid-${serial}`,
      resourceVersion: serial,
      creationTimestamp: make.iso(this.now),
    });
    return object;
  }

  /** `truth` is what the volume really holds. */
  create(name, truth) {
    this.claims.set(name, {
      ...this.#stamp(make.claim(this.cluster, name, 'ready')),
      status: { phase: 'Bound' },
      truth,
    });
    this.startPod(name);
  }

  startPod(name) {
    if (!this.claims.has(name)) return;
    this.pods.set(name, this.#stamp(make.instancePod(this.cluster, name, 'replica')));
    this.report(name);
  }

  /** What the kubelet says. */
  report(name, isReady = !this.claims.get(name)?.truth.isDamaged) {
    const [pod, at] = [this.pods.get(name), make.iso(this.now)];
    if (!pod) return;
    pod.status = this.claims.get(name).truth.isDamaged
      ? make.crashLooping({ at })
      : make.running('postgres', at, { ready: isReady });
    this.touch(pod);
  }

  touch({ metadata }) {
    metadata.resourceVersion = String(++this.#serial);
  }

  #setDamaged(name, isDamaged) {
    if (!this.claims.has(name)) return;
    this.claims.get(name).truth.isDamaged = isDamaged;
    this.report(name);
  }

  request(name) {
    const claim = this.claims.get(name);
    const id = String(++this.#serial).padStart(16, '0');
    const request = {
      id,
      claim: claim?.metadata.uid,
      by: 'ana',
      at: make.iso(this.now),
      until: make.iso(this.now + 15 * MINUTE),
    };
    if (claim) claim.metadata.annotations['pgwhy.io/rebuild-request'] = JSON.stringify(request);
  }

  annotated() {
    return [...this.pods.values()].filter(({ metadata }) => metadata.annotations[UNRECOVERABLE]);
  }

  isPrimary(name, { status } = this.cluster) {
    return name === status.currentPrimary || name === status.targetPrimary;
  }

  /** Something happens, most often to pg-2. */
  move() {
    const { status } = this.cluster;
    const name = this.random() < 0.7 ? 'pg-2' : NAMES[Math.floor(this.random() * 3)];
    const at = make.iso(this.now);
    const operate = () => {
      const toDelete = this.annotated().find(({ metadata }) => !this.isPrimary(metadata.name))?.metadata.name;
      if (toDelete) for (const objects of [this.claims, this.pods]) objects.delete(toDelete);
      else if (!this.claims.has(name))
        this.create(name, { isDamaged: this.random() < 0.5, isReplacement: true });
      else if (!this.pods.has(name)) this.startPod(name);
    };
    const moves = [
      operate,
      operate,
      () => Object.assign(status, { targetPrimary: name, targetPrimaryTimestamp: at }),
      () => Object.assign(status, { currentPrimary: status.targetPrimary, currentPrimaryTimestamp: at }),
      () => Object.assign(status, { currentPrimary: 'pg-1', targetPrimary: 'pg-1' }),
      () => this.report(name, this.random() < 0.7),
      () => this.#setDamaged(name, this.random() < 0.5),
      () => this.startPod(name),
      () => this.pods.delete(name),
      // A person replaces the instance by hand, under the same name.
      () => this.claims.has(name) && this.create(name, { isDamaged: this.random() < 0.3 }),
      () => this.request(name),
      () => this.inFlight.shift()?.(),
      () => (this.now += 15_000),
      () => (this.now += 11 * MINUTE),
      () => (this.now += this.random() < 0.3 ? 70 * MINUTE : MINUTE),
    ];
    moves[Math.floor(this.random() * moves.length)]();
  }

  /** The client for one invocation. `nextFault` runs before each call, and returns how that call fails, if it does. */
  client(nextFault, { onSend, onAnnotate }) {
    let read;
    const call =
      (act) =>
      async (...args) => {
        const fault = await nextFault();
        if (fault === 'fails') throw new Unreachable('no answer');
        const result = act(fault, ...args);
        if (fault) throw new Unreachable('no answer');
        return result;
      };
    const listed = ({ resource, query }) =>
      ({
        pods: query.labelSelector?.startsWith('cnpg.io/cluster') ? this.pods.values() : [],
        persistentvolumeclaims: this.claims.values(),
        namespaces: [{ metadata: { name: 'db', uid: 'db' } }],
      })[resource.plural] ?? [];
    return {
      connection: {},
      now: () => this.now,
      at() {
        return this;
      },
      get: call(() => (read = { ...this.cluster, status: { ...this.cluster.status } })),
      list: call((_, target, each) => {
        for (const object of listed(target))
          each({
            ...object,
            metadata: { ...object.metadata, annotations: { ...object.metadata.annotations } },
          });
      }),
      getLog: call((_, { name }) => (this.claims.get(name)?.truth.isDamaged ? make.LOST_CONTROL_FILE : '')),
      create: call(() => ({})),
      jsonPatch: call((fault, { name }, operations) => {
        const isAsking = operations.some(({ op }) => op === 'add');
        if (isAsking) onSend(name, read);
        const land = () =>
          this.#patch(name, operations) && (!isAsking || onAnnotate(this.pods.get(name)) || true);
        if (fault === 'is-late') this.inFlight.push(land);
        else if (!land()) throw new ApiError(422, { verb: 'patch', resource: 'pods' }, '');
      }),
    };
  }

  #patch(name, operations) {
    const pod = this.pods.get(name);
    const steps = operations.map(({ op, path, value }) => {
      const [, , field, key] = path.split('/');
      return key
        ? { op, value, on: pod?.metadata[field], key: key.replace('~1', '/') }
        : { op, value, on: pod?.metadata, key: field };
    });
    if (!pod || steps.some(({ op, on, key, value }) => op === 'test' && on[key] !== value)) return false;
    for (const { op, on, key, value } of steps) {
      if (op === 'add') on[key] = value;
      if (op === 'remove') Reflect.deleteProperty(on, key);
    }
    this.touch(pod);
    return true;
  }
}
