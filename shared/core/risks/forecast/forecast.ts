// The refusals that a database would meet, and whether it has room to recover.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database } from '../../diagnosis/database.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import { typeOf } from '../../model/kinds.ts';
import { CLAIMS, LIMIT_RANGES, PODS, QUOTAS } from '../objects.ts';
import type { Risk } from '../risk.ts';
import type { Subject } from '../subject.ts';
import { canSee, inManifest, skip } from '../wording.ts';
import { admissionRefusals, dryRuns, type DryRunner } from './admission.ts';
import { disruption } from './edits.ts';
import { unschedulable } from './nodes.ts';
import { planFor } from './plan.ts';
import { Ledger, noRoomInQuota, quotaRefusal } from './quota.ts';
import { cannotGrow, unprovisioned } from './storage.ts';

export interface Forecasting {
  /** Predict refusals from the live cluster. */
  predicts: boolean;
  runner?: DryRunner;
  /** The diagnosis' model, whose steps mend a refusal. */
  databaseOf(subject: Subject): Database;
}

/** No pod is planned beyond this, so that a slip of the finger costs no memory. */
const MOST_INSTANCES = 100;

export async function forecast(subjects: Subject[], settings: Forecasting): Promise<Map<Subject, Risk[]>> {
  const { predicts, runner } = settings;
  const plans = subjects.filter((subject) => canPlan(subject, predicts)).map(planFor);
  const trials = predicts ? await Promise.all(plans.map((plan) => dryRuns(plan, runner))) : [];
  const ledger = new Ledger();

  const refusals = plans.map((plan, index) => {
    const { subject } = plan;
    const database = (): Database => settings.databaseOf(subject);
    const inPlace = (steps: Fix[]): Fix[] => steps.map((each) => forManifest(subject, each));
    const advise = (steps: (of: Database) => Fix[]): Fix[] => inPlace(steps(database()));
    // A quota in the same input as a manifest needs no cluster to be too small.
    if (!predicts) return subject.origin.isStored ? [] : quotaRefusal(plan, ledger, advise);
    canSee(subject, 'Quotas', QUOTAS);
    if (!plan.admitted) canSee(subject, "A LimitRange's defaults", LIMIT_RANGES);
    const quota = quotaRefusal(plan, ledger, advise);
    return [
      ...quota,
      ...admissionRefusals(plan, trials[index] ?? [], quota.length > 0, database, inPlace),
      ...unprovisioned(plan),
      ...unschedulable(plan, advise),
      ...disruption(plan),
    ];
  });
  // Room to spare can be judged only once every manifest has taken its share.
  return new Map(
    plans.map((plan, index) => {
      const refused = refusals[index] ?? [];
      const spare = refused.some(({ id }) => id === 'QuotaExceeded') ? [] : noRoomInQuota(plan, ledger);
      return [plan.subject, [...refused, ...spare, ...cannotGrow(plan, predicts)]];
    }),
  );
}

/** An edit counts by its difference, so what exists must be known. */
function canPlan(subject: Subject, predicts: boolean): boolean {
  const { inventory, namespace, stored, design, adapter } = subject;
  const what = predicts ? 'Refusals, and NoRoomToRecover' : 'NoRoomToRecover';
  if (design.instances > MOST_INSTANCES) {
    skip(subject, what, `it has more than ${MOST_INSTANCES} instances`);
    return false;
  }
  if (!inventory.live) return !stored || (subject.pods.length > 0 && subject.claims.length > 0);
  if (!inventory.gap(adapter.kind, namespace) && !stored) return true;
  return [adapter.kind, PODS, CLAIMS].every((kind) => canSee(subject, what, kind));
}

/** The diagnosis patches a stored resource. For a manifest, the same change is put in words. */
function forManifest({ adapter, name, origin, stored }: Subject, fix: Fix): Fix {
  const patch = fix.command?.split(` patch ${typeOf(adapter.kind)} ${name} --type=merge -p `)[1];
  if (origin.isStored || !patch) return fix;
  const change = JSON.parse(patch.slice(1, -1).replaceAll(`'\\''`, "'")) as object;
  return step(stored ? fix.risk : 'change', `${fix.text} ${inManifest(change)}`);
}
