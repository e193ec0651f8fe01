// A finding stands for as long as the evidence that it rests on cannot be read, unless other evidence shows it over.
import type { Cause, Diagnosis, LastKnown } from '../contracts/diagnosis.ts';
import type { Part, Snapshot } from '../contracts/snapshot.ts';
import type { Database, Instance } from '../operators/model.ts';
import { PARTS } from '../snapshot/parts.ts';
import { inCausalOrder } from './causality.ts';
import { lastCopies } from './conditions.ts';
import { startingPod } from './evidence.ts';
import type { Charge } from './suspicion.ts';

type Source = Part | 'logs' | 'operatorLog' | 'fields';

/** What a rule falls back on when it lacks the evidence to say more. */
const GENERIC: Cause[] = [
  'CrashLoop',
  'JobFailed',
  'InstancesNotReady',
  'ProvisioningStalled',
  'OperatorError',
  'ArchivingFailing',
  'BackupFailed',
];

/** What a cause is worked out from besides what it quotes. */
const UNQUOTED: Partial<Record<Cause, Source[]>> = {
  BackupFailed: ['schedules'],
  BackupOverdue: ['backups'],
  NeedlessRollout: ['revisions'],
  OperatorUnavailable: ['operatorPods', 'operatorDeployments'],
  NodeLost: ['nodes'],
};

const INSTANCE_PARTS: Part[] = ['pods', 'jobs', 'claims', 'statefulSets'];

/** These tell of one attempt to start a pod, and say nothing of the next. */
const OF_ONE_ATTEMPT: Source[] = ['events', 'quotas', 'operatorLog'];

export function lastKnownOf(due: Charge[], database: Database): LastKnown[] {
  const last = lastCopies(database, due);
  return due.map((charge) => {
    if (charge.recalled) return charge.recalled;
    const {
      instance,
      cause,
      object,
      what,
      evidence,
      fix,
      since,
      until,
      provisioning,
      terminal,
      background,
      explains,
    } = charge;
    const place = {
      instance: instance?.name,
      attempt: instance && attemptOf(instance),
      wasLastCopy: last.includes(charge),
    };
    return {
      cause,
      object,
      what,
      evidence,
      fix,
      since,
      until,
      provisioning,
      terminal,
      background,
      explains,
      ...place,
    };
  });
}

/** Format 1 may hold a diagnosis without `lastKnown`. Its findings and conditions tell nearly the same. */
export function lastKnownIn(diagnosis: Diagnosis | undefined, observedAt: number): LastKnown[] {
  if (!diagnosis) return [];
  const { lastKnown, findings, conditions } = diagnosis;
  const says = (type: string, status: string, cause: Cause): boolean =>
    conditions.some((each) => each.type.endsWith(type) && each.status === status && each.reason === cause);
  return (
    lastKnown ??
    findings
      .filter(({ severity }) => severity !== 'info')
      .map(({ cause, object, summary, evidence, fix }) => ({
        cause,
        object,
        what: summary.replace(
          /^\S+ (?:is serving, but|(?:is down|cannot start|needs attention)[^:]*:) |\.$/g,
          '',
        ),
        evidence,
        fix,
        since: observedAt,
        instance: /^(?:Pod|Job|PersistentVolumeClaim)$/.test(object.kind)
          ? /^.*-\d+(?=-|$)/.exec(object.name)?.[0]
          : undefined,
        provisioning: says('Provisioning', 'False', cause),
        terminal: cause === 'DataDirectoryDamaged' ? 'data' : undefined,
        wasLastCopy: says('Unrecoverable', 'True', cause),
        background:
          /Backup$/.test(object.kind) ||
          evidence.some(({ source }) => source.includes('ContinuousArchiving')),
      }))
  );
}

/** The charges, with each earlier finding in place of what the lack of its evidence has made of it. */
export function withLastKnown(charges: Charge[], earlier: LastKnown[], database: Database): Charge[] {
  if (database.deleting || database.pause) return charges;
  const merged = earlier.reduce((all, known) => recall(known, all, database), charges);
  return merged === charges ? charges : inCausalOrder(merged, database);
}

function recall(known: LastKnown, charges: Charge[], database: Database): Charge[] {
  const instance = database.instances.find(({ name }) => name === known.instance);
  const rival = charges.find((charge) => isSameTrouble(charge, known));
  const unread = sourcesOf(known).filter((source) => isUnread(source, rival, database.snapshot));
  if (unread.length === 0 || isOver(known, instance, unread, rival, database)) return charges;

  const isBetter =
    rival &&
    rival.dueAt <= database.now &&
    !rival.advisory &&
    (rival.cause === known.cause
      ? rival.evidence[0]?.source === known.evidence[0]?.source
      : !isVaguer(rival, known));
  if (isBetter)
    return charges.map((charge) =>
      charge === rival ? { ...rival, wasLastCopy: known.wasLastCopy } : charge,
    );

  const hasFailedForGood = rival?.terminal === 'job' && known.terminal !== 'job';
  const recalled: Charge = {
    ...known,
    ...(hasFailedForGood && { what: rival.what, terminal: 'job' }),
    instance,
    dueAt: 0,
    logs: rival?.logs,
    operatorLogAt: rival?.operatorLogAt,
    recalled: known,
  };
  return rival ? charges.map((charge) => (charge === rival ? recalled : charge)) : [...charges, recalled];
}

function isVaguer({ cause }: Charge, known: LastKnown): boolean {
  return GENERIC.includes(cause) || (known.explains?.includes(cause) ?? false);
}

/** An instance has one finding. The database as a whole can have several. */
function isSameTrouble(charge: Charge, known: LastKnown): boolean {
  if (known.instance !== undefined || charge.instance) return charge.instance?.name === known.instance;
  if (Boolean(charge.background) !== Boolean(known.background)) return false;
  if (charge.cause === known.cause) return true;
  const isQuoted = known.evidence.some(({ source }) => source === charge.evidence[0]?.source);
  return isVaguer(charge, known) && (isQuoted || !known.background);
}

function sourcesOf({ cause, object, evidence, background }: LastKnown): Source[] {
  const quoted = evidence.flatMap(({ source }): Source[] => {
    if (source.startsWith('Log of ')) return ['logs'];
    if (source.startsWith("The operator's log")) return ['operatorLog'];
    return source.startsWith('Event ') ? ['events'] : partsOfKind(/(\w+)\//.exec(source)?.[1]);
  });
  const own = background ? [] : INSTANCE_PARTS;
  return [
    ...new Set<Source>([
      ...quoted,
      ...partsOfKind(object.kind),
      ...(UNQUOTED[cause] ?? []),
      ...own,
      'fields',
    ]),
  ];
}

function partsOfKind(kind: string | undefined): Part[] {
  return (Object.keys(PARTS) as Part[]).filter(
    (part) => PARTS[part].kind === kind && PARTS[part].tie !== 'operator',
  );
}

/** A log is missed only while there is trouble that it would be read for. */
function isUnread(source: Source, rival: Charge | undefined, snapshot: Snapshot): boolean {
  switch (source) {
    case 'logs':
      return (rival?.logs ?? []).some(
        ({ pod, container }) =>
          !snapshot.logs.some((log) => log.pod === pod && log.container === container && !log.unread),
      );
    case 'operatorLog':
      return (
        rival?.operatorLogAt !== undefined && Boolean(!snapshot.operatorLog || snapshot.operatorLog.unread)
      );
    case 'fields':
      return snapshot.resource.unreadFields?.some(({ path }) => path.startsWith('status')) ?? false;
    default:
      return snapshot.unread[source] !== undefined;
  }
}

function isOver(
  known: LastKnown,
  instance: Instance | undefined,
  unread: Source[],
  rival: Charge | undefined,
  { now, snapshot, lastBackup, instances, serving, wanted }: Database,
): boolean {
  if (now >= (known.until ?? Infinity)) return true;
  if (known.background)
    return (
      known.object.kind.endsWith('Backup') &&
      !lastBackup?.failure &&
      (lastBackup?.succeededAt ?? 0) > known.since
    );
  if (snapshot.unread.pods) return false;
  if (!instance) return !rival && serving && instances.filter(({ ready }) => ready).length >= wanted;
  const hasMovedOn = known.attempt !== undefined && known.attempt !== attemptOf(instance);
  return (
    instance.ready ||
    instance.fenced ||
    (hasMovedOn && unread.every((source) => OF_ONE_ATTEMPT.includes(source)))
  );
}

/** Changes when the instance gets a pod, and when that gets a node or starts. */
function attemptOf(instance: Instance): string {
  const pod = instance.pod ?? startingPod(instance);
  return pod ? [pod.metadata.uid, pod.spec.nodeName, pod.status.phase].join() : '';
}
