import type { Condition } from './diagnosis.ts';
import { SIGNATURE, type ObservedCondition } from './fields.ts';

export function isOurs(condition: ObservedCondition): boolean {
  return condition.message?.endsWith(SIGNATURE) ?? false;
}

export function withoutOurs<Holder extends { status: { conditions?: ObservedCondition[] | null } }>(
  resource: Holder,
): Holder {
  const conditions = (resource.status.conditions ?? []).filter((condition) => !isOurs(condition));
  return { ...resource, status: { ...resource.status, conditions } };
}

export function unsigned(message: string): string {
  return message.endsWith(SIGNATURE) ? message.slice(0, -SIGNATURE.length) : message;
}

/** Our condition of this type, under whichever prefix it was written. */
export function ownCondition(
  conditions: ObservedCondition[] | null | undefined,
  type: string,
): ObservedCondition | undefined {
  return conditions?.find((entry) => isOurs(entry) && entry.type.endsWith(type));
}

export interface ConditionPlan {
  /** Entries to write: over `index` where one of ours is there, otherwise at the end. */
  write: { condition: Condition; index?: number }[];
  /** Indexes of our entries that should go. */
  remove: number[];
  /** Types that someone else holds. */
  yielded: string[];
}

/** What it takes to make our entries in `current` match `wanted`, leaving all others alone. */
export function planConditions(
  current: ObservedCondition[],
  wanted: Condition[],
  generation: number | null | undefined,
): ConditionPlan {
  const plan: ConditionPlan = { write: [], remove: [], yielded: [] };
  const kept = new Set<number>();
  for (const condition of wanted) {
    if (current.some((entry) => entry.type === condition.type && !isOurs(entry))) {
      plan.yielded.push(condition.type);
      continue;
    }
    const index = current.findIndex((entry) => entry.type === condition.type);
    const entry = current[index];
    kept.add(index);
    if (!entry) plan.write.push({ condition });
    else if (!says(entry, condition) || (entry.observedGeneration ?? 0) !== (generation ?? 0)) {
      plan.write.push({ condition, index });
    }
  }
  plan.remove = current.flatMap((entry, index) => (isOurs(entry) && !kept.has(index) ? [index] : []));
  return plan;
}

export function changesAnything(plan: ConditionPlan): boolean {
  return plan.write.length + plan.remove.length > 0;
}

function says(entry: ObservedCondition, { status, reason, message }: Condition): boolean {
  return (
    entry.status === status &&
    entry.reason === reason &&
    withoutUsage(entry.message ?? '') === withoutUsage(message)
  );
}

/** A quota's usage moves with every other workload in the namespace. Texts that differ only in that say the same. */
export function withoutUsage(text: string): string {
  return text.replace(/ has \S+ left|, used: \S+|(?: to at least| will need about) [\w.]+/g, '');
}
