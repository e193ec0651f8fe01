// Evicted pods stay until they are garbage-collected, and can pile up in thousands. A diagnosis needs only a few.
import type { Job, Pod } from '../shared/core/model/objects.ts';
import { createdAt } from '../shared/core/model/pods.ts';

/** More than a Job with the default back-off limit leaves. */
const ENDED_PODS_KEPT = 10;

interface Ended<Value> {
  value: Value;
  name: string;
  createdAt: number;
  job?: string;
}

/** One database's failed or succeeded pods, indexed so that `relevant` stays fast however many there are. */
export class EndedPods<Value> {
  readonly #pods = new Map<Value, Ended<Value>>();
  /** Each pod is in three lists, oldest first: of all, of its name, and of its Job if it has one. */
  readonly #lists = new Map<string, Ended<Value>[]>();
  /** The instances' names at the last call of `relevant`. */
  #instances?: Set<string>;

  get size(): number {
    return this.#pods.size;
  }

  add(value: Value, pod: Pod): void {
    const { name, ownerReferences, labels } = pod.metadata;
    const job = ownerReferences?.find(({ kind }) => kind === 'Job')?.name ?? labels?.['job-name'];
    const ended = { value, name, createdAt: createdAt(pod), job: job ?? undefined };
    this.#pods.set(value, ended);
    for (const key of keysOf(ended)) {
      const list = this.#lists.get(key) ?? [];
      list.splice(placeIn(list, ended), 0, ended);
      this.#lists.set(key, list);
    }
  }

  delete(value: Value): void {
    const ended = this.#pods.get(value);
    if (!ended) return;
    this.#pods.delete(value);
    for (const key of keysOf(ended)) {
      const list = this.#lists.get(key) ?? [];
      list.splice(list.indexOf(ended, placeIn(list, ended)), 1);
      if (list.length === 0) this.#lists.delete(key);
    }
  }

  /** Whether `relevant` would leave this pod out, as long as the database's instances stay the same. */
  isLeftOut(value: Value): boolean {
    const ended = this.#pods.get(value);
    if (!ended || ended.job || !this.#instances || this.#instances.has(ended.name)) return false;
    return !this.#lists.get('all')?.slice(0, ENDED_PODS_KEPT).includes(ended);
  }

  /** The instances' pods, each Job's first and latest attempts, and the oldest few others (a set that rarely changes). */
  relevant(instanceNames: string[], jobs: Job[]): Value[] {
    const list = (key: string): Ended<Value>[] => this.#lists.get(key) ?? [];
    const attempts = jobs.map(({ metadata }) => list(`job/${metadata.name}`));
    this.#instances = new Set(instanceNames);
    const relevant = [
      ...[...this.#instances].flatMap((name) => list(`name/${name}`)),
      ...attempts.flatMap((all) => [...all.slice(0, 1), ...all.slice(-ENDED_PODS_KEPT)]),
      ...list('all').slice(0, ENDED_PODS_KEPT),
    ];
    return [...new Set(relevant.map(({ value }) => value))];
  }
}

function keysOf({ name, job }: Ended<unknown>): string[] {
  return ['all', `name/${name}`, ...(job ? [`job/${job}`] : [])];
}

/** The index of the first pod that is not older. */
function placeIn(list: Ended<unknown>[], pod: Ended<unknown>): number {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    const { createdAt: time, name } = list[middle] ?? pod;
    if (time < pod.createdAt || (time === pod.createdAt && name < pod.name)) low = middle + 1;
    else high = middle;
  }
  return low;
}
