// Writes pgwhy's conditions into a list that the operator also writes.
import * as z from 'zod';
import { changesAnything, planConditions, type ConditionPlan } from '../../core/model/conditions.ts';
import type { Condition, DatabaseRef } from '../../core/model/diagnosis.ts';
import { parseOrThrow } from '../../core/model/parse.ts';
import { condition as observedCondition, type ObservedCondition } from '../../core/model/fields.ts';
import { operatorNamed } from '../../core/operators/operators.ts';
import { wholeSeconds } from '../../core/text/time.ts';
import type { KubeClient } from './client.ts';
import { hasStatus } from './errors.ts';

const holder = z.object({
  metadata: z.object({ uid: z.string(), resourceVersion: z.string() }),
  status: z.object({ conditions: z.array(z.record(z.string(), z.unknown())).nullish() }).nullish(),
});
const observedConditions = z.array(observedCondition);
export type KnownResource = z.infer<typeof holder>;

export interface Wanted {
  conditions: Condition[];
  /** The generation and the time that they were judged at. */
  generation?: number;
  at: string;
}

export interface Written {
  set: Condition[];
  removed: string[];
  yielded: string[];
}

/** Such as `Available=False/CrashLoop, Degraded removed`. Empty if nothing changed. */
export function changesOf({ set, removed }: Written): string {
  return [
    ...set.map(({ type, status, reason }) => `${type}=${status}/${reason}`),
    ...removed.map((type) => `${type} removed`),
  ].join(', ');
}

export interface PatchObserver {
  afterRead(current: ObservedCondition[]): Promise<void>;
  /** If this fails, the patch is not sent. */
  beforePatch(written: Written): Promise<void>;
}

const ATTEMPTS = 10;

/**
 * Makes our entries match, and returns what that took. Undefined means that the database is gone. `known`, from a
 * watch, saves a read if it turns out to be current.
 */
export async function reconcileConditions(
  client: KubeClient,
  database: DatabaseRef,
  wanted: Wanted,
  dryRun: boolean,
  known?: KnownResource,
  observer?: PatchObserver,
): Promise<Written | undefined> {
  if (!operatorNamed(database.operator).holdsConditions) return { set: [], removed: [], yielded: [] };
  const target = {
    resource: operatorNamed(database.operator).resource,
    namespace: database.namespace,
    name: database.name,
  };
  for (let attempt = 1; ; attempt++) {
    try {
      const hint =
        attempt === 1 && !dryRun && known?.status?.conditions && known.metadata.uid === database.uid
          ? known
          : undefined;
      const live = hint ?? parseOrThrow(holder, await client.get(target), `Cluster ${database.name}`);
      if (live.metadata.uid !== database.uid) return undefined;
      const current = parseOrThrow(observedConditions, live.status?.conditions ?? [], 'A condition');
      if (!hint) await observer?.afterRead(current);
      const plan = planConditions(current, wanted.conditions, wanted.generation);
      // The cached copy may be stale, and with no patch to test its version, only a live read can tell.
      if (hint && !changesAnything(plan)) continue;
      const written = {
        set: plan.write.map(({ condition }) => condition),
        removed: plan.remove.map((index) => current[index]?.type ?? ''),
        yielded: plan.yielded,
      };
      if (changesAnything(plan) && !dryRun) {
        await observer?.beforePatch(written);
        const proof = hint ? [hasVersion(hint)] : [];
        await client.jsonPatch({ ...target, subresource: 'status' }, [
          ...proof,
          ...patchFor(live, plan, wanted),
        ]);
      }
      return written;
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      // A failed `test` is answered with 422.
      if (!hasStatus(error, 409, 422) || attempt === ATTEMPTS) throw error;
    }
  }
}

/**
 * The list is atomic, so a merge patch would carry the operator's entries too, and need a resource version that a
 * busy writer can outrun for ever. This patch tests and touches only our own.
 */
function patchFor(
  live: KnownResource,
  { write, remove }: ConditionPlan,
  { generation, at }: Wanted,
): unknown[] {
  const entries = live.status?.conditions;
  const pathOf = (index: number | '-'): string => `/status/conditions/${index}`;
  const isUnchanged = (index: number): unknown => ({
    op: 'test',
    path: pathOf(index),
    value: entries?.[index],
  });
  const entryFor = (condition: Condition, index?: number): unknown => {
    const before = index === undefined ? undefined : entries?.[index];
    const kept = before?.status === condition.status ? before.lastTransitionTime : undefined;
    return { ...condition, lastTransitionTime: kept ?? wholeSeconds(at), observedGeneration: generation };
  };

  if (!entries) {
    const conditions = write.map(({ condition }) => entryFor(condition));
    return [
      // Creating the list would replace one that was created meanwhile.
      hasVersion(live),
      live.status
        ? { op: 'add', path: '/status/conditions', value: conditions }
        : { op: 'add', path: '/status', value: { conditions } },
    ];
  }
  return [
    { op: 'test', path: '/metadata/uid', value: live.metadata.uid },
    ...write.flatMap(({ condition, index }) =>
      index === undefined
        ? [{ op: 'add', path: pathOf('-'), value: entryFor(condition) }]
        : [isUnchanged(index), { op: 'replace', path: pathOf(index), value: entryFor(condition, index) }],
    ),
    // From the end, so that the earlier indexes stay true.
    ...remove.toReversed().flatMap((index) => [isUnchanged(index), { op: 'remove', path: pathOf(index) }]),
  ];
}

function hasVersion({ metadata }: KnownResource): unknown {
  return { op: 'test', path: '/metadata/resourceVersion', value: metadata.resourceVersion };
}
