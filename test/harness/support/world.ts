// Builds one database's objects at a fixed time, and diagnoses them the way the forwarder does.
import { slotsOf } from '../../../cli/dump/kinds.ts';
import { Catalog } from '../../../forwarder/catalog.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { examine } from '../../../shared/core/examine.ts';
import { readingOf } from '../../../shared/core/logs/excerpt.ts';
import { linesAbout, operatorErrors } from '../../../shared/core/logs/operator.ts';
import { operatorNamed } from '../../../shared/core/operators/operators.ts';
import { assemble } from '../../../shared/core/snapshot/assemble.ts';
import * as make from './objects.ts';

export const NOW = Date.parse('2026-11-02T10:00:00Z');
/** The time this many minutes before now. */
export const ago = (minutes) => make.iso(NOW - minutes * 60_000);

const DEFAULTS = configSchema.parse({});
const settingsOf = (config) => (config ? configSchema.parse(config) : DEFAULTS);

export class World {
  objects = [];
  logs = {};
  #serial = 0;

  constructor(spec = {}, age = 30) {
    this.age = age;
    this.cluster = this.add(make.cluster('db', 'pg', spec), {});
  }

  /** The first claim is bound and the bootstrap Job has no pod yet. */
  static bootstrapping({ role = 'initdb', age, ...spec } = {}) {
    const world = new World(spec, age);
    world.cluster.status = { phase: 'Setting up primary', targetPrimary: 'pg-1' };
    world.claim = world.add(make.claim(world.cluster, 'pg-1'), { phase: 'Bound' });
    world.job = world.add(make.job(world.cluster, 'pg-1', role), {});
    return world;
  }

  static serving({ running, ...spec } = {}) {
    const world = new World(spec, 60 * 24);
    world.cluster.status = { phase: make.HEALTHY, currentPrimary: 'pg-1', targetPrimary: 'pg-1' };
    world.pods = Array.from({ length: running ?? world.cluster.spec.instances }, (_, index) => {
      const name = `pg-${index + 1}`;
      world.add(make.claim(world.cluster, name, 'ready'), { phase: 'Bound' });
      return world.add(
        make.instancePod(world.cluster, name, index ? 'replica' : 'primary'),
        make.running('postgres', ago(world.age)),
      );
    });
    return world;
  }

  add(object, status?, age = this.age) {
    const added = structuredClone({ ...object, status });
    Object.assign(added.metadata, { uid: `uid-${++this.#serial}`, creationTimestamp: ago(age) });
    this.objects.push(added);
    return added;
  }

  remove(...objects) {
    this.objects = this.objects.filter((object) => !objects.includes(object));
  }

  /** A pod of the Job. */
  attempt(status, age = this.age, job = this.job) {
    const { metadata, spec } = job.spec.template;
    const name = `${job.metadata.name}-a${this.#serial}`;
    return this.add(
      {
        kind: 'Pod',
        metadata: { ...metadata, name, namespace: 'db', ownerReferences: make.ownedBy(job) },
        spec,
      },
      status,
      age,
    );
  }

  failJob(log, job = this.job) {
    const [{ name }] = job.spec.template.spec.containers;
    const pod = this.attempt(make.ended(name, 1, ago(1)), 2, job);
    if (log !== undefined) this.logs[pod.metadata.name] = log;
    job.status = {
      failed: 7,
      conditions: [
        { type: 'Failed', status: 'True', reason: 'BackoffLimitExceeded', lastTransitionTime: ago(0) },
      ],
    };
    return this;
  }

  event({ kind, metadata: { name, uid } }, reason, message, age = 1) {
    const event = {
      kind: 'Event',
      metadata: { namespace: 'db' },
      involvedObject: { kind, name, uid },
      type: 'Warning',
      reason,
      message,
    };
    return this.add({ ...event, lastTimestamp: ago(age) }, undefined, age);
  }

  refuse(message, age?) {
    return this.event(
      this.job,
      'FailedCreate',
      `Error creating: pods "pg-1-initdb-x7k2p" is forbidden: ${message}`,
      age,
    );
  }

  quota(hard, used = {}, spec = {}) {
    const zero = Object.fromEntries(Object.keys(hard).map((resource) => [resource, '0']));
    const quota = {
      kind: 'ResourceQuota',
      metadata: { namespace: 'db', name: 'team-quota' },
      spec: { hard, ...spec },
    };
    return this.add(quota, { hard, used: { ...zero, ...used } });
  }

  snapshot({
    unread = {},
    witnessed = {},
    at = NOW,
    config = undefined,
    isThorough = undefined,
    isSingleLook = undefined,
  } = {}) {
    const catalog = new Catalog(settingsOf(config).operators, {
      rejected(error) {
        throw error;
      },
    });
    for (const object of this.objects) {
      for (const slot of slotsOf(object)) catalog.put(slot, object);
    }
    const [key] = catalog.databases().find(([, uid]) => uid === this.cluster.metadata.uid);
    // Most tests give pods no node.
    const blind = this.objects.some(({ kind }) => kind === 'Node') ? {} : { nodes: 'forbidden' };
    unread = { ...blind, ...unread };
    return assemble(catalog.objectsOf(key).objects, {
      observedAt: make.iso(at),
      unread,
      witnessed,
      ...(isThorough && { isThorough }),
      ...(isSingleLook && { isSingleLook }),
    });
  }

  /** A log that the test did not give is forbidden. */
  #reader() {
    const logs = async (queries) =>
      queries.map((query) => {
        const { pod, container } = query;
        const log = this.logs[`${pod}/${container}`] ?? this.logs[pod];
        return {
          pod,
          container,
          ...(log === undefined ? { lines: [], unread: 'forbidden' } : readingOf(log, query)),
        };
      });
    const operatorLog = async (snapshot) => {
      const { ownLog } = operatorNamed(snapshot.operator);
      return { lines: linesAbout(operatorErrors(this.operatorLog, ownLog), snapshot, ownLog) };
    };
    return this.operatorLog ? { logs, operatorLog } : { logs };
  }

  readLogs(queries) {
    return this.#reader().logs(queries);
  }

  #examine(options = {}) {
    return examine(this.snapshot(options), this.#reader(), settingsOf(options.config));
  }

  /** The snapshot, with the logs that the diagnosis asks for. */
  async observe(options?) {
    return (await this.#examine(options)).snapshot;
  }

  /** The diagnosis, with `verdict` as `Health/Cause` and each condition as `Status/Reason`. */
  async look(options?) {
    const { diagnosis, ...rest } = await this.#examine(options);
    // Tests compare whole results of worlds whose snapshots differ.
    delete rest.snapshot;
    delete rest.database;
    const [finding] = diagnosis.findings;
    return {
      ...diagnosis,
      ...rest,
      lastKnown: rest.lastKnown(),
      ...Object.fromEntries(
        diagnosis.conditions.map(({ type, status, reason }) => [type, `${status}/${reason}`]),
      ),
      finding,
      verdict: finding ? `${diagnosis.health}/${finding.cause}` : diagnosis.health,
    };
  }
}
