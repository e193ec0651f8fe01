// Reads what a check needs from the API server, and makes its dry runs.
import type { Chosen } from '../../shared/core/check.ts';
import { MalformedError, UserError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { operatorNamed } from '../../shared/core/operators/operators.ts';
import type { DryRunner, Verdict } from '../../shared/core/risks/forecast/admission.ts';
import { held, Inventory } from '../../shared/core/risks/inventory.ts';
import * as kinds from '../../shared/core/risks/objects.ts';
import type { RiskAdapter } from '../../shared/core/risks/subject.ts';
import { orNotInstalled } from '../../shared/platform/kube/access.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { ApiError, hasStatus, Unreachable } from '../../shared/platform/kube/errors.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import type { CommonOptions } from '../options.ts';

/** With more namespaces than this, one list of all is tried in place of a list of each. */
const FEW = 8;

export function connect(options: CommonOptions): LiveCluster {
  return new LiveCluster(new KubeClient(loadConnection(options)));
}

export class LiveCluster {
  readonly inventory = new Inventory();
  readonly #lists = new Map<string, Promise<UserError | undefined>>();
  readonly #seen = new Set<string>();
  readonly #databaseKinds = new Set<kinds.Kind>();
  readonly #malformed: RawObject[] = [];

  constructor(private readonly client: KubeClient) {}

  get namespace(): string {
    return this.client.connection.namespace;
  }

  now(): number {
    return this.client.now();
  }

  close(): void {
    this.client.close();
  }

  /** How many databases could not be parsed. */
  malformed(namespace: string | undefined, name: string | undefined): number {
    return this.#malformed.filter(
      ({ metadata }) =>
        (namespace ?? metadata?.namespace) === metadata?.namespace &&
        (name ?? metadata?.name) === metadata?.name,
    ).length;
  }

  /** Tolerates a 403 for one operator if another's databases were found. An empty result must not hide a failed list. */
  async databases(
    adapters: RiskAdapter[],
    namespace: string | undefined,
    problems: Set<string>,
  ): Promise<Chosen[]> {
    for (const { kind } of adapters) this.#databaseKinds.add(kind);
    const errors = await Promise.all(adapters.map(({ kind }) => this.list(kind, namespace, problems)));
    const found = adapters.flatMap((adapter) =>
      this.inventory.own(adapter.kind).map((resource) => ({ adapter, resource })),
    );
    for (const error of errors.filter((each) => each && !hasStatus(each, 404))) {
      if (!error || found.length === 0 || !hasStatus(error, 403)) throw error as UserError;
      problems.add(error.message);
    }
    if (errors.every((error) => hasStatus(error, 404))) {
      const titles = adapters.map(({ operator }) => operatorNamed(operator).title).join(' and ');
      throw new UserError(
        `no operator is installed in context ${this.client.connection.context}: looked for ${titles}`,
      );
    }
    return found;
  }

  /** `places`: pods are to be placed on nodes, so every pod and volume counts. */
  async surroundings(
    chosen: Chosen[],
    places: boolean,
    drains: boolean,
    problems: Set<string>,
  ): Promise<void> {
    const adapters = [...new Set(chosen.map(({ adapter }) => adapter))];
    const namespaces = [...new Set(chosen.map(({ resource }) => resource.metadata.namespace ?? ''))];
    for (const { kind } of adapters) this.#databaseKinds.add(kind);
    const inEach = (kind: kinds.Kind): Promise<unknown> =>
      Promise.all(namespaces.map((each) => this.list(kind, each, problems)));
    const inAll = async (kind: kinds.Kind): Promise<void> => {
      const error = await this.list(kind, undefined, problems);
      if (hasStatus(error, 403) && (!kind.isClusterWide || kind === kinds.NAMESPACES)) await inEach(kind);
      // An API server that does not answer must not look like a cluster that refuses nothing.
      if (error && this.#databaseKinds.has(kind) && !hasStatus(error, 403, 404)) throw error;
    };
    const nearby = [
      ...[kinds.NAMESPACES, kinds.CLAIMS, ...(places ? [] : [kinds.PODS])],
      ...(drains
        ? [kinds.BUDGETS]
        : [kinds.JOBS, kinds.QUOTAS, kinds.LIMIT_RANGES, ...adapters.flatMap((each) => each.kinds.nearby)]),
    ];
    const everywhere = [
      ...[kinds.NODES, kinds.STORAGE_CLASSES, ...(places ? [kinds.PODS, kinds.VOLUMES] : [])],
      ...adapters.flatMap((each) => [each.kind, ...each.kinds.everywhere]),
    ];
    await Promise.all([
      ...nearby.map(namespaces.length > FEW ? inAll : inEach),
      ...(chosen.length > 0 ? everywhere : drains ? [kinds.NODES] : []).map(inAll),
    ]);
  }

  /** Once for each kind and namespace. Returns why it failed, if it did. */
  list(
    kind: kinds.Kind,
    namespace: string | undefined,
    problems: Set<string>,
  ): Promise<UserError | undefined> {
    return held(this.#lists, `${kind.kind}/${namespace ?? ''}`, () => this.#list(kind, namespace, problems));
  }

  async #list(
    kind: kinds.Kind,
    namespace: string | undefined,
    problems: Set<string>,
  ): Promise<UserError | undefined> {
    const isOwnNamespace = kind === kinds.NAMESPACES && namespace !== undefined;
    const query = { fieldSelector: kind.onlyNamed && `metadata.name=${kind.onlyNamed}` };
    const target = isOwnNamespace ? { resource: kind } : { resource: kind, namespace, query };
    const unparsed = new Map<string | undefined, string>();
    const add = (raw: RawObject): void => {
      const key = `${kind.kind}/${raw.metadata?.namespace ?? ''}/${raw.metadata?.name ?? ''}`;
      if (this.#seen.has(key)) return;
      this.#seen.add(key);
      const isDatabase = this.#databaseKinds.has(kind);
      try {
        this.inventory.add(kind, raw, { isStored: true, raw: isDatabase ? raw : undefined });
      } catch (error) {
        if (!(error instanceof MalformedError)) throw error;
        problems.add(error.message);
        unparsed.set(raw.metadata?.namespace, error.message);
        if (isDatabase) this.#malformed.push(raw);
      }
    };
    try {
      if (isOwnNamespace) add(await this.#namespace(namespace));
      else await this.client.list(target, add);
      this.inventory.listed(kind, namespace);
      for (const [place, why] of unparsed) this.inventory.listed(kind, place, why);
      return undefined;
    } catch (thrown) {
      const error = await orNotInstalled(this.client, target, thrown);
      if (!(error instanceof UserError)) throw error;
      // A kind that is not installed has no objects.
      this.inventory.listed(kind, namespace, hasStatus(error, 404) ? undefined : error.message);
      return error;
    }
  }

  /** A person may usually get a Namespace, and pgwhy's own role may watch it. */
  async #namespace(name: string): Promise<RawObject> {
    const target = { resource: kinds.NAMESPACES, name };
    return this.client.get(target).catch((error: unknown) => {
      if (!hasStatus(error, 403)) throw error;
      return this.client.getByWatch(target);
    });
  }

  readonly runner: DryRunner = {
    create: (resource, namespace, object) =>
      verdictOn(this.client.create({ resource, namespace, query: DRY_RUN }, object)),
    patch: (resource, namespace, name, operations) =>
      verdictOn(
        this.client.jsonPatch({ resource, namespace, name, query: DRY_RUN }, operations).then(() => ({})),
      ),
  };
}

const DRY_RUN = { dryRun: 'All' };

async function verdictOn(request: Promise<RawObject>): Promise<Verdict> {
  try {
    return { admitted: await request };
  } catch (error) {
    if (error instanceof Unreachable) return { unknown: error.message };
    if (!(error instanceof ApiError)) throw error;
    // Storage is asked last, so an object whose name is taken has passed admission.
    if (error.status === 409) return { admitted: {} };
    const detail = /^cannot \w+ \S+ in namespace \S+: (.*) \(\d+\)$/.exec(error.message)?.[1];
    const isRefusal =
      hasStatus(error, 400, 403, 422) || /failed calling webhook|denied the request/.test(detail ?? '');
    return detail && isRefusal && !detail.includes('does not support dry run')
      ? { refused: detail }
      : { unknown: error.message };
  }
}
