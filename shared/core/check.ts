// From the objects that a check can see to the risks of each database.
import type { RawObject } from './model/objects.ts';
import type { OperatorSettings } from './operators/operators.ts';
import * as registry from './operators/risk-registry.ts';
import { withAccepted } from './risks/accept.ts';
import { drainRisks } from './risks/drain.ts';
import type { DryRunner } from './risks/forecast/admission.ts';
import type { Inventory } from './risks/inventory.ts';
import {
  CLAIMS,
  CRON_JOBS,
  hasEnded,
  NAMESPACES,
  PODS,
  QUOTAS,
  STORAGE_CLASSES,
  type Kind,
  type Named,
} from './risks/objects.ts';
import { urgencyOf, type CheckedDatabase, type Risk } from './risks/risk.ts';
import { archiveCollision } from './risks/rules/archives.ts';
import { sharedFate, singleInstance, syncWithoutSpare } from './risks/rules/availability.ts';
import { memoryOvercommitted, unboundedSlots } from './risks/rules/capacity.ts';
import { invalidHba, invalidParameters } from './risks/rules/configuration.ts';
import { designOf, type Labels, type RiskAdapter, type Subject } from './risks/subject.ts';
import { canSee } from './risks/wording.ts';

const RULES: ((subject: Subject) => Risk[])[] = [
  invalidParameters,
  invalidHba,
  (subject) => subject.adapter.backupRisks(subject),
  archiveCollision,
  syncWithoutSpare,
  singleInstance,
  sharedFate,
  memoryOvercommitted,
  unboundedSlots,
];

/** For an input in which there is nothing to find by its labels. */
const NO_LABELS: Labels = { name: '', required: {}, operatorPods: [] };

export function adaptersIn(settings?: OperatorSettings): RiskAdapter[] {
  return Object.values<RiskAdapter>(registry).filter(({ operator }) => settings?.[operator]?.enabled ?? true);
}

export interface Chosen {
  adapter: RiskAdapter;
  resource: Named;
}

export interface CheckSettings {
  operators?: OperatorSettings;
  now: number;
  /** Predict refusals from the live cluster, with dry runs if there is a `runner`. */
  predicts?: boolean;
  runner?: DryRunner;
  /** Report only what draining this node would do. */
  drain?: string;
}

/** `problems` gains what is wrong with the input and does not stop the check. */
export async function check(
  chosen: Chosen[],
  inventory: Inventory,
  settings: CheckSettings,
  problems: Set<string>,
): Promise<CheckedDatabase[]> {
  const { operators, now, predicts = false, runner, drain } = settings;
  const hasLimits = inventory.live ?? inventory.all(QUOTAS)[0] ?? inventory.all(STORAGE_CLASSES)[0];
  const hasParts = [PODS, CLAIMS, CRON_JOBS].some((kind: Kind) => inventory.all(kind).length > 0);
  const further = hasLimits || hasParts ? await import('./foresee.ts') : undefined;
  const labels = new Map(
    adaptersIn(operators).map((each) => [each, further?.labelsOf(each.operator, operators)]),
  );
  const subjects = chosen.map((each) =>
    subjectOf(each, inventory, labels.get(each.adapter) ?? NO_LABELS, now),
  );
  const foreseen = hasLimits && !drain ? await further?.foresee(subjects, predicts, runner) : undefined;

  const checked = subjects.map((subject): CheckedDatabase => {
    const { adapter, namespace, name, origin, assumed, unchecked } = subject;
    const found = drain
      ? drainRisks(subject, drain)
      : (foreseen?.get(subject) ?? []).concat(...RULES.map((rule) => rule(subject)));
    if (found.length > 0) canSee(subject, 'Which risks its Namespace accepts', NAMESPACES);
    const risks = withAccepted(subject, found, problems).sort((a, b) => urgencyOf(a) - urgencyOf(b));
    return {
      operator: adapter.operator,
      namespace,
      name,
      file: origin.file,
      risks,
      assumed: [...assumed],
      unchecked,
    };
  });
  const isAffected = ({ pods, unchecked }: Subject): boolean =>
    pods.some(({ spec }) => spec.nodeName === drain) || unchecked.length > 0;
  return checked
    .filter((_, index) => !drain || (subjects[index] && isAffected(subjects[index])))
    .sort((a, b) => urgencyOf(a.risks[0]) - urgencyOf(b.risks[0]));
}

function subjectOf(
  { adapter, resource: given }: Chosen,
  inventory: Inventory,
  labels: Labels,
  now: number,
): Subject {
  const { name } = given.metadata;
  const namespace = given.metadata.namespace ?? 'default';
  const candidates = (inventory.live ?? inventory).named(adapter.kind, name, namespace);
  const stored =
    candidates.includes(given) && inventory.originOf(given).isStored
      ? given
      : candidates.find((each) => inventory.originOf(each).isStored);
  const resource = stored && stored !== given ? applied(adapter, given, stored, inventory) : given;
  const assumed = new Set<string>();

  const pods = stored ? inventory.labelled(PODS, namespace, labels.name, name) : [];
  return {
    inventory,
    labels,
    assume: (text) => void assumed.add(text),
    adapter,
    namespace,
    name,
    resource,
    origin: inventory.originOf(resource),
    design: designOf(adapter, resource, inventory),
    stored,
    pods: pods.filter((pod) => !hasEnded(pod) && adapter.isInstance(pod, labels)),
    claims: inventory.labelled(CLAIMS, namespace, labels.name, name),
    now,
    assumed,
    unchecked: [],
  };
}

type WithSpec = RawObject & { spec?: Record<string, unknown> };

/** The manifest as it would be stored: what the operator has filled in stays, and so do others' annotations. */
function applied(adapter: RiskAdapter, given: Named, stored: Named, inventory: Inventory): Named {
  const origin = inventory.originOf(given);
  const [mine = {}, theirs = {}]: (WithSpec | undefined)[] = [origin.raw, inventory.originOf(stored).raw];
  const kept = Object.entries(theirs.spec ?? {}).filter(([key]) => adapter.keeps(key, mine.spec ?? {}));
  const annotations = { ...theirs.metadata?.annotations, ...mine.metadata?.annotations };
  const raw = {
    ...mine,
    metadata: { ...mine.metadata, annotations },
    spec: { ...Object.fromEntries(kept), ...mine.spec },
  };
  return inventory.parse(adapter.kind, raw, { ...origin, raw });
}
