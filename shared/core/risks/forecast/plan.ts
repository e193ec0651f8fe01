// What the operator would create, replace and grow to give a database its spec.
import { isDeepStrictEqual } from 'node:util';
import { parseQuantity } from '../../diagnosis/quota/quantity.ts';
import {
  hasEnded,
  JOBS,
  LIMIT_RANGES,
  PODS,
  STORAGE_CLASSES,
  type Claim,
  type ClaimSpec,
  type Pod,
  type PodSpec,
  type Resources,
  type ValueOf,
} from '../objects.ts';
import type { Design, Manifest, PodManifest, Subject, Volume, Workload } from '../subject.ts';

export interface PlannedInstance {
  name: string;
  pod: PodManifest;
  /** The pod that it has now. */
  running?: Pod;
  /** The Job that is still to be created for it, and the pod of one that is at work. */
  setup?: { job: Manifest; pod: PodManifest };
  settingUp?: Pod;
  claims: { name: string; volume: Volume; spec: ClaimSpec; existing?: Claim }[];
}

export interface Plan {
  subject: Subject;
  workload: Workload;
  instances: PlannedInstance[];
  /** The instances that a lower count removes. */
  leaving: Pod[];
  /** What a stored database asks for now, if this is an edit to one. */
  before?: { design: Design; workload: Workload };
  /** The fields of the edit that replace every pod. */
  changed: string[];
  /** The pod as admission returned it from a dry run. */
  admitted?: PodSpec;
}

export function planFor(subject: Subject): Plan {
  const { adapter, resource, stored, design, pods } = subject;
  const workload = adapter.workload(resource, subject);
  const before =
    stored && stored !== resource
      ? { design: adapter.design(stored, subject.inventory), workload: adapter.workload(stored, subject) }
      : undefined;
  const changed = Object.entries(before?.workload.podFields ?? {})
    .filter(([key, value]) => !isDeepStrictEqual(normalised(value), normalised(workload.podFields[key])))
    .map(([key]) => key);
  const names = design.isStopped ? [] : workload.names(existingNames(subject));
  return {
    subject,
    workload,
    instances: names.map((name, index) => planInstance(subject, workload, name, index === 0)),
    leaving: pods.filter(({ metadata }) => !names.includes(metadata.name)),
    before,
    changed,
  };
}

/** An instance exists once it has a pod or a volume. The primary comes first. */
export function existingNames(subject: Subject): string[] {
  const { adapter, pods, claims, design } = subject;
  const [prefix = '', suffix = ''] = design.volumes[0]?.claimName('/').split('/') ?? [];
  const claimed = claims
    .map(({ metadata: { name } }) => name.slice(prefix.length, name.length - suffix.length))
    .filter((name) => /^\d+$/.test(name.slice(subject.name.length + 1)));
  const primaries = pods.filter((pod) => adapter.isPrimary(pod, subject));
  return [...new Set([...[...primaries, ...pods].map(({ metadata }) => metadata.name), ...claimed])];
}

export function planInstance(
  subject: Subject,
  workload: Workload,
  name: string,
  isFirst: boolean,
): PlannedInstance {
  const { inventory, namespace, labels, design } = subject;
  const claims = design.volumes.map((volume) => {
    const existing = subject.claims.find(({ metadata }) => metadata.name === volume.claimName(name));
    const storageClassName =
      existing?.spec.storageClassName ?? volume.spec.storageClassName ?? defaultClass(subject)?.metadata.name;
    return { name: volume.claimName(name), volume, spec: { ...volume.spec, storageClassName }, existing };
  });
  const running = subject.pods.find(({ metadata }) => metadata.name === name);
  const setup = running || claims[0]?.existing ? undefined : workload.job?.(name, isFirst);
  const hasJob = setup && inventory.named(JOBS, setup.job.metadata.name, namespace).length > 0;
  const settingUp = inventory
    .labelled(PODS, namespace, labels.name, subject.name)
    .find((pod) => pod.metadata.name.startsWith(`${name}-`) && !hasEnded(pod));
  return { name, pod: workload.pod(name), running, setup: hasJob ? undefined : setup, settingUp, claims };
}

/** Of several default classes, the newest counts. */
export function defaultClass({ inventory }: Subject): ValueOf<typeof STORAGE_CLASSES> | undefined {
  return inventory
    .all(STORAGE_CLASSES)
    .filter(({ metadata: { annotations } }) =>
      ['', '.beta'].some(
        (beta) => annotations?.[`storageclass${beta}.kubernetes.io/is-default-class`] === 'true',
      ),
    )
    .sort((a, b) => (a.metadata.creationTimestamp ?? '~').localeCompare(b.metadata.creationTimestamp ?? '~'))
    .at(-1);
}

/** The pod that quotas and the scheduler would see: with its sidecars if anything shows them, and with defaults. */
export function effectivePod({ subject, admitted, changed }: Plan, pod: PodManifest): PodSpec {
  const known = admitted ?? (changed.length === 0 ? subject.pods[0]?.spec : undefined);
  // A running pod keeps its priority when the spec names another class.
  if (known) return { ...known, priorityClassName: pod.spec.priorityClassName ?? known.priorityClassName };
  const ranges = subject.inventory
    .in(LIMIT_RANGES, subject.namespace)
    .flatMap(({ spec }) => spec.limits.filter(({ type }) => type === 'Container'));
  const defaulted = <Container extends { resources?: Resources | null }>(container: Container): Container => {
    const { limits, requests } = container.resources ?? {};
    // A limit with no request is the request too, before any default applies.
    const resources = ranges.reduce<Resources>(
      (own, range) => ({
        limits: { ...range.max, ...range.default, ...own.limits },
        requests: { ...range.min, ...range.max, ...range.default, ...range.defaultRequest, ...own.requests },
      }),
      { limits, requests: { ...limits, ...requests } },
    );
    return { ...container, resources };
  };
  const { containers, initContainers } = pod.spec;
  return {
    ...pod.spec,
    containers: containers.map(defaulted),
    initContainers: initContainers?.map(defaulted),
  };
}

/** Without what is empty, and with `1000m` and `1` alike. */
function normalised(value: unknown, isAmount = false): unknown {
  if (typeof value === 'string') return isAmount ? (parseQuantity(value) ?? value) : value || undefined;
  if (typeof value !== 'object' || value === null) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, child]) => [key, normalised(child, isAmount || key === 'requests' || key === 'limits')])
    // The operator's webhook writes a divisor of 0 where there was none.
    .filter(([key, child]) => child !== undefined && !(key === 'divisor' && child === '0'));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
