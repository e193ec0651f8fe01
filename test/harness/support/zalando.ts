// Objects shaped like those of Zalando's operator, and a world made of them.
import * as make from './objects.ts';
import { ago, World } from './world.ts';

export const FROM_SECRET = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'].map((name) => ({
  name,
  valueFrom: { secretKeyRef: { name: 'pod-env', key: name } },
}));

export function postgresql(namespace, name, spec = {}) {
  return {
    apiVersion: 'acid.zalan.do/v1',
    kind: 'postgresql',
    metadata: { namespace, name },
    spec: {
      teamId: 'acid',
      numberOfInstances: 2,
      volume: { size: '1Gi' },
      postgresql: { version: '17' },
      ...spec,
    },
  };
}

const labelsOf = ({ metadata }) => ({ application: 'spilo', 'cluster-name': metadata.name, team: 'acid' });

export function template(owner, env = FROM_SECRET, image = 'ghcr.io/zalando/spilo-17:4.0-p2') {
  const scope = { name: 'SCOPE', value: owner.metadata.name };
  return {
    metadata: { labels: labelsOf(owner) },
    spec: {
      containers: [{ name: 'postgres', image, env: [scope, ...env], resources: { requests: { cpu: '1' } } }],
    },
  };
}

const claimSpec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };

export function statefulSet(owner, spec = {}) {
  const { namespace, name } = owner.metadata;
  return {
    apiVersion: 'apps/v1',
    kind: 'StatefulSet',
    metadata: { namespace, name, labels: labelsOf(owner) },
    spec: {
      replicas: owner.spec.numberOfInstances,
      serviceName: name,
      selector: { matchLabels: { application: 'spilo', 'cluster-name': name } },
      updateStrategy: { type: 'OnDelete' },
      template: template(owner),
      volumeClaimTemplates: [{ metadata: { name: 'pgdata' }, spec: claimSpec }],
      ...spec,
    },
  };
}

export class ZalandoWorld extends World {
  /** The resource and its StatefulSet, with a running pod for each role. */
  constructor({ roles = ['master', 'replica'], status = 'Running', age = 60 * 24 * 30, ...spec } = {}) {
    super({}, age);
    this.objects = [];
    this.cluster = this.add(postgresql('db', 'pg', spec), { PostgresClusterStatus: status });
    this.cluster.metadata.generation = 1;
    this.statefulSet = this.add(statefulSet(this.cluster), { replicas: roles.length });
    this.claims = [];
    this.pods = roles.map((role, ordinal) => this.instance(ordinal, role));
  }

  instance(ordinal, role, age = this.age) {
    const metadata = { namespace: 'db', name: `pg-${ordinal}`, labels: labelsOf(this.cluster) };
    const claim = {
      kind: 'PersistentVolumeClaim',
      metadata: { ...metadata, name: `pgdata-pg-${ordinal}` },
      spec: claimSpec,
    };
    this.claims.push(this.add(claim, { phase: 'Bound' }, age));
    const labels = { ...metadata.labels, ...(role && { 'spilo-role': role }) };
    const pod = { kind: 'Pod', metadata: { ...metadata, labels }, spec: template(this.cluster).spec };
    return this.add(pod, make.running('postgres', ago(age)), age);
  }

  /** `age` is in minutes. */
  revision(name, revision, age, ...content) {
    const metadata = { namespace: 'db', name, labels: labelsOf(this.cluster) };
    const data = { spec: { template: template(this.cluster, ...content) } };
    return this.add({ kind: 'ControllerRevision', metadata, revision, data }, undefined, age);
  }

  /** What Patroni writes on a pod, `age` minutes ago. */
  member(ordinal, status, age = 60) {
    const { metadata } = this.pods[ordinal];
    const role = metadata.labels['spilo-role'] === 'master' ? 'primary' : 'replica';
    const whole = { state: 'running', role, version: '4.0.6', timeline: 2, ...status };
    metadata.annotations = { ...metadata.annotations, status: JSON.stringify(whole) };
    metadata.managedFields = [{ manager: 'Patroni', time: ago(age) }];
    return this;
  }

  /** A Normal Event of the operator's, first and last seen so many minutes ago. */
  step(reason, message, { count = 1, last = 1, first = last } = {}) {
    const event = this.event(this.cluster, reason, message, last);
    return Object.assign(event, { type: 'Normal', count, firstTimestamp: ago(first) });
  }

  operator(version) {
    const metadata = {
      namespace: 'operators',
      name: 'postgres-operator-1',
      labels: { name: 'postgres-operator' },
    };
    const containers = [
      { name: 'postgres-operator', image: `ghcr.io/zalando/postgres-operator:v${version}` },
    ];
    this.add(
      { kind: 'Pod', metadata, spec: { containers } },
      make.running('postgres-operator', ago(this.age)),
    );
    return this;
  }

  runRevision(name) {
    for (const pod of this.pods) pod.metadata.labels['controller-revision-hash'] = name;
  }
}

/** Those of the first finding, in order. */
export const commandsOf = ({ finding }) => finding.fix.flatMap(({ command }) => command ?? []);
