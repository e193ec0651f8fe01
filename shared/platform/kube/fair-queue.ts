// A limit on concurrent tasks that no one namespace or node can use up.
import PQueue, { type Queue } from 'p-queue';

export interface TaskOptions {
  priority: number;
  namespace?: string;
  node?: string;
}

export interface Limits {
  concurrency: number;
  /** How many of the slots one namespace may hold. */
  perNamespace?: number;
  perSecond?: number;
}

type Run = () => Promise<unknown>;

interface Flow {
  namespace: string;
  node?: string;
  /** Highest priority first. */
  tasks: { run: Run; priority: number }[];
}

/**
 * Every other turn goes to the highest priority. The turns between go to the namespace and node that have waited
 * longest for one, so that a backlog of urgent tasks starves nobody else.
 */
class RoundRobin implements Queue<Run, TaskOptions> {
  size = 0;
  readonly #flows = new Map<string, Flow>();
  /** The last turn that each had. */
  readonly #namespaces = new Map<string, number>();
  readonly #nodes = new Map<string | undefined, number>();
  #turn = 0;

  enqueue(run: Run, { priority = 0, namespace = '', node }: Partial<TaskOptions> = {}): void {
    const key = `${namespace}/${node ?? ''}`;
    const flow = this.#flows.get(key) ?? { namespace, node, tasks: [] };
    this.#flows.set(key, flow);
    flow.tasks.splice(flow.tasks.findLastIndex((task) => task.priority >= priority) + 1, 0, {
      run,
      priority,
    });
    this.size++;
  }

  dequeue(): Run | undefined {
    const byPriority = ++this.#turn % 2 === 0;
    let best: { key: string; flow: Flow; rank: number[] } | undefined;
    for (const [key, flow] of this.#flows) {
      const turns = [this.#namespaces.get(flow.namespace) ?? 0, this.#nodes.get(flow.node) ?? 0];
      const rank = [byPriority ? -(flow.tasks[0]?.priority ?? 0) : 0, Math.max(...turns), Math.min(...turns)];
      if (!best || isBefore(rank, best.rank)) best = { key, flow, rank };
    }
    if (!best) return undefined;
    const { namespace, node, tasks } = best.flow;
    this.#namespaces.set(namespace, this.#turn);
    if (node) this.#nodes.set(node, this.#turn);
    if (tasks.length === 1) this.#flows.delete(best.key);
    if (--this.size === 0) for (const turns of [this.#namespaces, this.#nodes]) turns.clear();
    return tasks.shift()?.run;
  }

  filter(): never {
    throw new Error('not supported');
  }

  setPriority(): never {
    throw new Error('not supported');
  }
}

function isBefore(rank: number[], other: number[]): boolean {
  const index = rank.findIndex((value, at) => value !== other[at]);
  return (rank[index] ?? 0) < (other[index] ?? 0);
}

export class FairQueue {
  readonly #shared: PQueue<RoundRobin, TaskOptions>;
  /** A task takes one of its namespace's slots before it waits for a shared one. */
  readonly #namespaces = new Map<string, PQueue>();

  constructor(private readonly limits: Limits) {
    const { concurrency, perSecond } = limits;
    const intervalCap = Math.ceil((perSecond ?? 0) / 10);
    const rate = perSecond ? { intervalCap, interval: (1000 * intervalCap) / perSecond } : {};
    this.#shared = new PQueue({ concurrency, queueClass: RoundRobin, ...rate });
  }

  /** A task that is only waiting can call `release` to free its slot early. */
  add<Result>(options: TaskOptions, task: (release: () => void) => Promise<Result>): Promise<Result> {
    return new Promise((resolve) => {
      const hold = (): Promise<void> =>
        new Promise((release) => {
          const result = new Promise<Result>((settle) => settle(task(release)));
          resolve(result);
          result.then(() => release(), release);
        });
      const { priority, namespace } = options;
      const share = (): Promise<void> => this.#shared.add(hold, options);
      void (namespace && this.limits.perNamespace
        ? this.#queueOf(namespace).add(share, { priority })
        : share());
    });
  }

  /** Drops the tasks that have not begun. They never settle. */
  clear(): void {
    for (const queue of [...this.#namespaces.values(), this.#shared]) queue.clear();
  }

  #queueOf(namespace: string): PQueue {
    let queue = this.#namespaces.get(namespace);
    if (!queue) {
      queue = new PQueue({ concurrency: this.limits.perNamespace });
      queue.once('idle', () => this.#namespaces.delete(namespace));
      this.#namespaces.set(namespace, queue);
    }
    return queue;
  }
}
