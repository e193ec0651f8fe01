// Asks the API server, in dry runs, whether it would admit what the operator is going to create.
import type { Fix } from '../../model/diagnosis.ts';
import type { ApiResource } from '../../model/kinds.ts';
import type { RawObject } from '../../model/objects.ts';
import type { Database } from '../../diagnosis/database.ts';
import { recogniseRefusal } from '../../diagnosis/refusals.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import {
  LIMIT_RANGES,
  NAMESPACES,
  podSpec,
  PRIORITY_CLASSES,
  QUOTAS,
  SERVICE_ACCOUNTS,
  type Kind,
} from '../objects.ts';
import { isRiskId, type FieldPath, type Risk } from '../risk.ts';
import type { Manifest, PodManifest, Subject } from '../subject.ts';
import { risk, skip } from '../wording.ts';
import type { Plan } from './plan.ts';

/** `unknown` says why the question got no answer. */
export type Verdict = { admitted: RawObject } | { refused: string } | { unknown: string };

/** Neither stores anything. */
export interface DryRunner {
  create(resource: ApiResource, namespace: string, object: RawObject): Promise<Verdict>;
  patch(resource: ApiResource, namespace: string, name: string, operations: object[]): Promise<Verdict>;
}

export interface Trial {
  /** Such as `Its pod pg-1`. */
  what: string;
  verdict: Verdict;
  path: FieldPath;
  /** It comes on top of what exists, so a full quota does refuse it. */
  isAdded: boolean;
  /** It ran under another ServiceAccount than the real one will. */
  borrowsAccount?: boolean;
}

type Owner = Omit<Manifest, 'spec'>;

const NO_UID = '00000000-0000-0000-0000-000000000000';
const CHECKED_BY_DRY_RUN = 'LimitRanges, Pod Security and admission policies';

/** Instances are alike, so one of each kind of object is tried. Sets `plan.admitted`. */
export async function dryRuns(plan: Plan, runner: DryRunner | undefined): Promise<Trial[]> {
  const { subject, workload, instances } = plan;
  const { namespace, inventory } = subject;
  if (!runner) {
    skip(subject, CHECKED_BY_DRY_RUN, 'no dry run was made');
    return [];
  }
  const create = (object: Manifest, body: RawObject = object): Promise<Verdict> => {
    const [version = '', group = ''] = object.apiVersion.split('/').reverse();
    return runner.create(
      { group, version, kind: object.kind, plural: `${object.kind.toLowerCase()}s` },
      namespace,
      body,
    );
  };
  const tryObject = async (what: string, object: Manifest, path: FieldPath): Promise<Trial> => ({
    what: `Its ${what} ${object.metadata.name}`,
    verdict: await create(object),
    path,
    isAdded: true,
  });
  async function tryPod(what: string, pod: PodManifest, isAdded: boolean, owner: Owner): Promise<Trial> {
    // The name of a pod that is to be replaced is taken.
    const metadata = isAdded
      ? pod.metadata
      : { ...pod.metadata, name: undefined, generateName: `${pod.metadata.name}-` };
    // A policy may forbid pods that have no owner.
    const {
      apiVersion,
      kind,
      metadata: { name },
    } = owner;
    const ownerReferences = [{ apiVersion, kind, name, uid: NO_UID, controller: true }];
    const tried = { ...pod, metadata: { ...metadata, ownerReferences } };
    const verdict = await create(pod, tried);
    const trial = { what, path: ['spec'], isAdded };
    if (
      !('refused' in verdict) ||
      !verdict.refused.includes(`serviceaccount "${workload.ownAccount ?? ''}" not found`)
    )
      return { ...trial, verdict };
    const borrowed = { ...tried, spec: { ...pod.spec, serviceAccountName: 'default' } };
    return { ...trial, verdict: await create(pod, borrowed), borrowsAccount: true };
  }

  const fresh = instances.filter(({ running }) => !running);
  const sample = fresh[0] ?? instances[0];
  const setups = fresh.flatMap(({ setup }) => setup ?? []).slice(0, 2);
  const claims = fresh[0]?.claims.filter(({ existing }) => !existing) ?? [];
  const { ownAccount, statefulSet, claimLabels } = workload;
  const { group, version, kind } = subject.adapter.kind;
  const resource = { apiVersion: `${group}/${version}`, kind, metadata: { name: subject.name } };
  const isAdded = fresh.length > 0 && !sample?.settingUp;
  const instance =
    sample &&
    tryPod(
      `${sample.running ? 'A replacement for its' : 'Its'} pod ${sample.name}`,
      sample.pod,
      isAdded,
      statefulSet ?? resource,
    );
  const trials = await Promise.all([
    ...(subject.origin.isStored && !subject.origin.file ? [] : [tryResource(subject, runner)]),
    ...claims.map(({ name, spec, volume }) => {
      const claim = {
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { name, labels: claimLabels },
      };
      return tryObject(
        'volume claim',
        { ...claim, spec: { accessModes: ['ReadWriteOnce'], ...spec } },
        volume.path,
      );
    }),
    ...(statefulSet && !subject.stored ? [tryObject('StatefulSet', statefulSet, ['spec'])] : []),
    ...setups.flatMap(({ job, pod }) => [
      tryObject('Job', job, ['spec']),
      tryPod(`The pod of its Job ${job.metadata.name}`, pod, isAdded, job),
    ]),
    ...(instance ? [instance] : []),
  ]);
  const verdict = (await instance)?.verdict;
  if (verdict && 'admitted' in verdict)
    plan.admitted = podSpec.safeParse((verdict.admitted as { spec?: unknown }).spec).data;
  if (ownAccount && trials.some(({ borrowsAccount }) => borrowsAccount))
    subject.assume(
      `admission treats ServiceAccount ${ownAccount}, which the operator will create, like the default one`,
    );
  if ([LIMIT_RANGES, NAMESPACES].some((each: Kind) => inventory.own(each).length > 0))
    subject.assume(
      "the input's Namespace and LimitRanges are as the API server has them, which is what a dry run meets",
    );
  return trials;
}

async function tryResource(
  { adapter, namespace, name, origin, stored }: Subject,
  runner: DryRunner,
): Promise<Trial> {
  const { spec, metadata } = origin.raw as RawObject & { spec?: object };
  const { kind, group, version } = adapter.kind;
  const { labels, annotations } = metadata ?? {};
  const whole = { apiVersion: `${group}/${version}`, kind, metadata: { name, labels, annotations }, spec };
  const verdict = await (stored
    ? runner.patch(adapter.kind, namespace, name, [{ op: 'add', path: '/spec', value: spec }])
    : runner.create(adapter.kind, namespace, whole));
  return { what: stored ? 'The edit' : `The ${kind} itself`, verdict, path: ['spec'], isAdded: true };
}

/** Why a refusal in a dry run may not hold for the real object. */
function doubtAbout(
  message: string,
  { borrowsAccount }: Trial,
  { subject, workload }: Plan,
): string | undefined {
  const isGiven = (kind: Kind, pattern: RegExp): boolean =>
    subject.inventory.own(kind).some(({ metadata }) => metadata.name === pattern.exec(message)?.[1]);
  const isByPolicy = /denied (?:the )?request/.test(message);
  const doubts: [boolean, string][] = [
    [isGiven(PRIORITY_CLASSES, /no PriorityClass with name (\S+)/), 'its PriorityClass is only in the input'],
    [
      isGiven(SERVICE_ACCOUNTS, /serviceaccount "([^"]+)" not found/),
      'its ServiceAccount is only in the input',
    ],
    [Boolean(borrowsAccount) && /service ?account/i.test(message), 'its ServiceAccount does not exist yet'],
    [/security context constraint/.test(message), "OpenShift picks a constraint by the pod's creator"],
    [workload.doubt !== undefined && /^pods? /i.test(message), workload.doubt ?? ''],
    [/status unknown for quota/.test(message), 'a quota has not been counted yet'],
    [
      workload.guessesImage && isByPolicy && /image|registr/i.test(message),
      "a policy judges images, and the operator's choice of them is not known",
    ],
  ];
  return doubts.find(([holds]) => holds)?.[1];
}

/** `hasShortfall`: the arithmetic, which counts every instance, has already found a quota too small. */
export function admissionRefusals(
  plan: Plan,
  trials: Trial[],
  hasShortfall: boolean,
  database: () => Database,
  inPlace: (steps: Fix[]) => Fix[],
): Risk[] {
  const { subject } = plan;
  const risks = new Map<string, Risk>();
  for (const trial of trials) {
    const { what, verdict, isAdded } = trial;
    if ('unknown' in verdict) skip(subject, CHECKED_BY_DRY_RUN, verdict.unknown);
    if (!('refused' in verdict)) continue;
    const message = verdict.refused;
    const quota = /exceeded quota: ([^,]+)/.exec(message)?.[1];
    const isRaised = subject.inventory.own(QUOTAS).some(({ metadata }) => metadata.name === quota);
    if (quota && (hasShortfall || !isAdded || isRaised)) continue;
    const doubt = doubtAbout(message, trial, plan);
    if (doubt) {
      skip(subject, CHECKED_BY_DRY_RUN, doubt);
      continue;
    }
    const known = recogniseRefusal(message, database());
    const because = known?.because ?? 'the API server finds it invalid';
    const isOfResources = trial.path.length === 1 && /LimitRange|requests or limits/.test(because);
    if (risks.has(because)) continue;
    const found = risk(subject, known && isRiskId(known.cause) ? known.cause : 'AdmissionDenied', {
      level: 'high',
      summary: `${what} would be refused, because ${because}.`,
      evidence: [{ source: 'Dry run', text: message }],
      fix: known ? inPlace(known.fix) : [step('change', 'Correct the field that the refusal names.')],
      path: isOfResources
        ? ['spec', 'resources']
        : because.startsWith('PriorityClass')
          ? ['spec', 'priorityClassName']
          : trial.path,
    });
    risks.set(because, found);
  }
  return [...risks.values()];
}
