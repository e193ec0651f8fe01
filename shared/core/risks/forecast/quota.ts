// Plays a plan against the namespace's quotas, one object at a time, with the diagnosis' own arithmetic.
import type { Evidence, Fix } from '../../model/diagnosis.ts';
import type { Quota } from '../../model/objects.ts';
import type { Database, MissingObject } from '../../diagnosis/database.ts';
import { inWords, showArithmetic } from '../../diagnosis/quota/describe.ts';
import { formatQuantity, parseQuantity } from '../../diagnosis/quota/quantity.ts';
import { appliesTo } from '../../diagnosis/quota/scopes.ts';
import { shortfallsIn, type Shortfall } from '../../diagnosis/quota/shortfall.ts';
import { usageOf, type Usage } from '../../diagnosis/quota/usage.ts';
import { askForLess } from '../../diagnosis/steps/resources.ts';
import { counted } from '../../text/plain.ts';
import { held, pathTo } from '../inventory.ts';
import { CLAIMS, forQuota, hasEnded, PODS, QUOTAS, type Pod, type ValueOf } from '../objects.ts';
import type { Risk } from '../risk.ts';
import type { Subject } from '../subject.ts';
import { canSee, edit, risk } from '../wording.ts';
import { effectivePod, planInstance, type Plan, type PlannedInstance } from './plan.ts';

type GivenQuota = ValueOf<typeof QUOTAS>;

/** A Job's pod that has ended still counts as an object. */
type Move = [how: 'add' | 'remove' | 'end', object: MissingObject];

const podOf = ({ metadata, spec }: Pod): MissingObject => forQuota(metadata.name, spec);

function movesOf(plan: Plan, { name, pod, running, setup, settingUp, claims }: PlannedInstance): Move[] {
  const next = forQuota(name, effectivePod(plan, pod));
  const volumes = claims.flatMap(({ name: claim, spec, existing }): Move[] => {
    const kind = 'PersistentVolumeClaim';
    const wanted: Move = ['add', { kind, name: claim, spec }];
    if (!existing) return [wanted];
    return sizeOf(spec) > sizeOf(existing.spec)
      ? [['remove', { kind, name: claim, spec: existing.spec }], wanted]
      : [];
  });
  if (running)
    return plan.changed.length > 0 ? [...volumes, ['remove', podOf(running)], ['add', next]] : volumes;
  const job: Move[] = setup
    ? [
        ['add', { kind: 'Job', name }],
        ['add', next],
        ['end', next],
      ]
    : [];
  return [...volumes, ...(settingUp ? [['end', podOf(settingUp)] satisfies Move] : job), ['add', next]];
}

export function sizeOf(spec: { resources?: { requests?: Record<string, string> | null } | null }): bigint {
  return parseQuantity(spec.resources?.requests?.storage) ?? 0n;
}

/** The most that the moves add at any one time, and what they add in the end. */
function demandOf(moves: Move[], quota: Quota): { peak: Usage; end: Usage } {
  const [peak, end]: [Usage, Usage] = [new Map<string, bigint>(), new Map<string, bigint>()];
  for (const [how, object] of moves.filter(([, each]) => appliesTo(quota, each))) {
    for (const [resource, amount] of usageOf(object)) {
      if (how === 'end' && resource === 'count/pods') continue;
      const level = (end.get(resource) ?? 0n) + (how === 'add' ? amount : -amount);
      end.set(resource, level);
      if (level > (peak.get(resource) ?? 0n)) peak.set(resource, level);
    }
  }
  return { peak, end };
}

/** What the manifests checked so far would take from each quota, so that two which fit alone are not both passed. */
export class Ledger {
  readonly #total = new Map<GivenQuota, Usage>();
  readonly #shares = new Map<string, Usage>();
  readonly #used = new Map<GivenQuota, Usage>();

  /** The quota as admission would see it after the other manifests. */
  seenBy(subject: Subject, given: GivenQuota): Quota {
    const hard = given.spec.hard ?? given.status?.hard ?? {};
    const { namespace } = subject;
    const quota = {
      metadata: { name: given.metadata.name, namespace, uid: '' },
      spec: given.spec,
      status: {},
    };
    const now = held(this.#used, given, () => usedNow(subject, given, quota));
    const own = this.#shares.get(shareKey(subject, given));
    const used = Object.keys(hard).map((resource): [string, string] => {
      const others = (this.#total.get(given)?.get(resource) ?? 0n) - (own?.get(resource) ?? 0n);
      return [resource, formatQuantity(resource, (now.get(resource) ?? 0n) + others)];
    });
    return { ...quota, status: { hard, used: Object.fromEntries(used) } };
  }

  take(subject: Subject, given: GivenQuota, usage: Usage): void {
    if (this.#shares.has(shareKey(subject, given))) return;
    this.#shares.set(shareKey(subject, given), usage);
    const total = held(this.#total, given, () => new Map<string, bigint>());
    for (const [resource, amount] of usage) total.set(resource, (total.get(resource) ?? 0n) + amount);
  }
}

function shareKey({ adapter, name }: Subject, quota: GivenQuota): string {
  return `${pathTo(quota)} ${adapter.operator} ${name}`;
}

/** A quota that is only a manifest, or that gains a resource, has not been counted yet. */
function usedNow({ inventory, namespace }: Subject, given: GivenQuota, quota: Quota): Usage {
  const present: Move[] = [
    ...inventory.in(PODS, namespace).flatMap((pod): Move[] => (hasEnded(pod) ? [] : [['add', podOf(pod)]])),
    ...inventory
      .in(CLAIMS, namespace)
      .map(({ spec }): Move => ['add', { kind: 'PersistentVolumeClaim', name: '', spec }]),
  ];
  const stored = inventory.live?.named(QUOTAS, given.metadata.name, namespace)[0] ?? given;
  const counts = Object.entries(stored.status?.used ?? {}).map(
    ([key, text]) => [key, parseQuantity(text) ?? 0n] as const,
  );
  return new Map([...demandOf(present, quota).end, ...counts]);
}

interface Lack {
  given: GivenQuota;
  shortfalls: [Shortfall, ...Shortfall[]];
}

function lacksFor({ subject }: Plan, moves: Move[], ledger: Ledger): Lack[] {
  return subject.inventory.in(QUOTAS, subject.namespace).flatMap((given): Lack[] => {
    const quota = ledger.seenBy(subject, given);
    const [first, ...rest] = shortfallsIn(quota, demandOf(moves, quota).peak);
    return first ? [{ given, shortfalls: [first, ...rest] }] : [];
  });
}

function allMoves(plan: Plan): Move[] {
  const { subject, workload, instances, leaving } = plan;
  const set: Move[] =
    workload.statefulSet && !subject.stored ? [['add', { kind: 'StatefulSet', name: subject.name }]] : [];
  return [
    ...set,
    ...leaving.map((pod): Move => ['remove', podOf(pod)]),
    // The operator adds instances before it replaces the old ones.
    ...instances
      .toSorted((a, b) => Number(Boolean(a.running)) - Number(Boolean(b.running)))
      .flatMap((each) => movesOf(plan, each)),
  ];
}

function describe(
  subject: Subject,
  lacks: Lack[],
  first: Shortfall,
): { what: string; evidence: Evidence[]; fix: Fix[] } {
  const { quota, resource, requested, used, limit } = first;
  const left = limit > used ? formatQuantity(resource, limit - used) : 'none';
  return {
    what: `${inWords(resource, requested)}, and quota ${quota} has ${left} left`,
    evidence: lacks.flatMap(({ shortfalls }) => shortfalls.map(showArithmetic)),
    fix: lacks.map(({ given, shortfalls }) => {
      const hard = shortfalls.map(
        (each) => [each.resource, formatQuantity(each.resource, each.used + each.requested)] as const,
      );
      const listed = hard.map(([name, amount]) => `${name} to at least ${amount}`).join(' and ');
      const patch = { spec: { hard: Object.fromEntries(hard) } };
      return edit(subject, 'change', `In quota ${given.metadata.name}, raise ${listed}.`, patch, [
        QUOTAS,
        given,
      ]);
    }),
  };
}

export function quotaRefusal(
  plan: Plan,
  ledger: Ledger,
  advise: (steps: (database: Database) => Fix[]) => Fix[],
): Risk[] {
  const { subject, instances } = plan;
  const moves = allMoves(plan);
  const lacks = lacksFor(plan, moves, ledger);
  const first = lacks[0]?.shortfalls[0];
  if (!first) {
    for (const given of subject.inventory.in(QUOTAS, subject.namespace))
      ledger.take(subject, given, demandOf(moves, ledger.seenBy(subject, given)).end);
    return [];
  }
  const { what, evidence, fix } = describe(subject, lacks, first);
  const who =
    subject.pods.length > 0
      ? plan.before
        ? 'The edit'
        : 'What it still lacks'
      : `With ${counted(instances.length, 'instance')} it`;
  const ofVolume = /storage$|claims$/.test(first.resource) && !first.resource.includes('ephemeral');
  const ofPod = /cpu|memory|ephemeral|hugepages/.test(first.resource);
  return [
    risk(subject, 'QuotaExceeded', {
      level: 'high',
      summary: `${who} would be refused: it asks for ${what}.`,
      evidence,
      fix: [
        ...fix,
        ...(fix.length === 1 ? advise((database) => askForLess(database, first.resource, 'Or ask')) : []),
      ],
      path: (ofVolume && subject.design.volumes[0]?.path) || [
        'spec',
        ofPod ? 'resources' : subject.design.instancesField,
      ],
    }),
  ];
}

export function noRoomInQuota(plan: Plan, ledger: Ledger): Risk[] {
  const { subject, workload } = plan;
  if (plan.instances.length === 0) return [];
  canSee(subject, 'NoRoomToRecover, for quotas', QUOTAS);
  const extra = planInstance(subject, workload, `${subject.name}-spare`, false);
  const lacks = lacksFor(plan, [...allMoves(plan), ...movesOf(plan, extra)], ledger);
  const first = lacks[0]?.shortfalls[0];
  if (!first) return [];
  const { evidence, fix } = describe(subject, lacks, first);
  const refused = extra.setup ? 'the join Job of a replacement' : 'one more instance';
  return [
    risk(subject, 'NoRoomToRecover', {
      // A StatefulSet replaces a pod in its place, so only an added replica needs room.
      level: extra.setup ? 'medium' : 'low',
      summary: `Quota ${first.quota} has too little ${first.resource} for ${refused}, so a broken instance would have to be deleted before another can be built.`,
      evidence,
      fix,
      path: ['spec', subject.design.instancesField],
    }),
  ];
}
