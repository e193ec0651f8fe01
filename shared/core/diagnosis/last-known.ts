// A finding stands for as long as the evidence that it rests on cannot be read, unless other evidence shows it over.
import { CAUSES, type Cause } from '../model/causes.ts';
import { lastKnown, type Diagnosis, type Fix, type LastKnown, type StoredFix } from '../model/diagnosis.ts';
import { isReady } from '../model/pods.ts';
import type { Part, Snapshot } from '../model/snapshot.ts';
import { DAY } from '../text/time.ts';
import { lastCopies } from './conditions.ts';
import type { Database, Instance } from './database.ts';
import { NOT_READ, startingPod } from './evidence.ts';
import { rank } from './rank/rank.ts';
import { RULE_STAGES } from './rank/stages.ts';
import type { Candidate } from './rule.ts';
import { logWantedAt } from './run-rules.ts';

/** A part of a snapshot, or `logs`, `operatorLog`, `scrapes` or `fields`. */
type Source = string;

const INSTANCE_PARTS: Part[] = ['pods', 'jobs', 'claims', 'statefulSets'];

/** These tell of one attempt to start a pod, and say nothing of the next. */
const OF_ONE_ATTEMPT: Source[] = ['events', 'quotas', 'operatorLog'];

export function lastKnownOf(due: Candidate[], database: Database): LastKnown[] {
  const last = lastCopies(database, due);
  return due.map((candidate) => {
    const { recalled, instance } = candidate;
    // Parsing drops the fields that are not to be stored.
    return (
      recalled ??
      lastKnown.parse({
        ...candidate,
        // A forwarder that has started since may never know to read that log again.
        ...(candidate.readyLog && { until: database.now + DAY }),
        instance: instance?.name,
        attempt: instance && attemptOf(instance),
        foundWithout: [
          ...Object.keys(database.snapshot.unread),
          ...(lacksStatus(database.snapshot) ? ['fields'] : []),
        ],
        wasLastCopy: last.includes(candidate),
      })
    );
  });
}

/** Format 1 may hold a diagnosis without `lastKnown`. Its findings and conditions tell nearly the same. */
export function lastKnownIn(diagnosis: Diagnosis | undefined, observedAt: number): LastKnown[] {
  if (!diagnosis) return [];
  const { findings, conditions } = diagnosis;
  const says = (type: string, status: string, cause: Cause): boolean =>
    conditions.some((each) => each.type.endsWith(type) && each.status === status && each.reason === cause);
  return (
    diagnosis.lastKnown ??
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

/** Puts back each earlier finding whose evidence is unread, in place of the vaguer candidate that the rules found. */
export function withLastKnown(
  candidates: Candidate[],
  earlier: LastKnown[],
  database: Database,
): Candidate[] {
  if (database.deleting || database.pause) return candidates;
  const merged = earlier.reduce((all, known) => recall(known, all, database), candidates);
  return merged === candidates ? candidates : rank(merged, database);
}

function recall(known: LastKnown, candidates: Candidate[], database: Database): Candidate[] {
  const instance = database.instances.find(({ name }) => name === known.instance);
  const current = candidates.find((candidate) => isSameTrouble(candidate, known));
  const unread = sourcesOf(known, database).filter(
    (source) => !known.foundWithout?.includes(source) && isUnread(source, current, database),
  );
  if (lacksReadyLog(known, database.snapshot)) unread.push('logs');
  if (restsOnOperatorLog(known) && !database.snapshot.operatorLog) unread.push('operatorLog');
  if (lacksCheck(known, current, database)) unread.push('scrapes');

  const replacing = (next: Candidate): Candidate[] =>
    candidates.map((each) => (each === current ? next : each));

  const isBetter =
    current &&
    current.dueAt <= database.now &&
    !current.advisory &&
    (current.cause === known.cause
      ? current.evidence[0]?.source === known.evidence[0]?.source
      : !isVaguer(current, known));
  if (unread.length === 0 || isBetter || isOver(known, instance, unread, current, database))
    return current && known.wasLastCopy ? replacing({ ...current, wasLastCopy: true }) : candidates;

  const hasFailedForGood = current?.terminal === 'job' && known.terminal !== 'job';
  const recalled: Candidate = {
    ...known,
    fix: known.fix.map(withRisk),
    ...(hasFailedForGood && { what: current.what, terminal: 'job' }),
    instance,
    stage: RULE_STAGES.find((stage) => stage === known.stage) ?? current?.stage ?? 'unexplained',
    dueAt: 0,
    logs: current?.logs,
    operatorLogAt: current?.operatorLogAt,
    recalled: known,
  };
  return current ? replacing(recalled) : [...candidates, recalled];
}

/** The first release stored no risk. Its commands are few, and tell theirs. */
function withRisk(stored: StoredFix): Fix {
  const { command = '', risk } = stored;
  if (risk) return { ...stored, risk };
  if (/ delete pvc |^pgwhy .*\brebuild | reinit /.test(command)) return { ...stored, risk: 'destructive' };
  return {
    ...stored,
    risk: /^kubectl (?:-n \S+ )?(?:get|describe|logs|rollout history) | -- \S+ list$/.test(command)
      ? 'read'
      : 'change',
  };
}

function isVaguer({ cause }: Candidate, known: LastKnown): boolean {
  return CAUSES[cause].isFallback ?? known.explains?.includes(cause) ?? false;
}

/** An instance has one finding. The database as a whole can have several. */
function isSameTrouble(candidate: Candidate, known: LastKnown): boolean {
  if (known.instance !== undefined || candidate.instance) return candidate.instance?.name === known.instance;
  if (Boolean(candidate.background) !== Boolean(known.background)) return false;
  if (candidate.cause === known.cause) return true;
  const isQuoted = known.evidence.some(({ source }) => source === candidate.evidence[0]?.source);
  return isVaguer(candidate, known) && (isQuoted || !known.background);
}

function sourcesOf({ cause, object, evidence, background }: LastKnown, { kinds }: Database): Source[] {
  const partsOfKind = (name: string | undefined): Part[] =>
    Object.entries(kinds).flatMap(([part, { kind, tie }]) =>
      kind === name && tie !== 'operator' ? part : [],
    );
  const quoted = evidence.flatMap(({ source, text }): Source[] => {
    if (text.startsWith(NOT_READ)) return [];
    if (source.startsWith('Log of ')) return ['logs'];
    if (source.startsWith("The operator's log")) return ['operatorLog'];
    return source.startsWith('Event ') ? ['events'] : partsOfKind(/(\w+)\//.exec(source)?.[1]);
  });
  const own = background ? ['pods'] : INSTANCE_PARTS;
  return [
    ...new Set<Source>([
      ...quoted,
      ...partsOfKind(object.kind),
      ...(CAUSES[cause].restsOn ?? []),
      ...own,
      'fields',
    ]),
  ];
}

/** A log is missed only while there is trouble that it would be read for. */
function isUnread(source: Source, current: Candidate | undefined, { snapshot, now }: Database): boolean {
  switch (source) {
    case 'logs':
      return (current?.logs ?? []).some(
        (wanted) =>
          current &&
          logWantedAt(current, wanted) <= now &&
          !snapshot.logs.some(
            ({ pod, container, unread }) => pod === wanted.pod && container === wanted.container && !unread,
          ),
      );
    case 'operatorLog':
      return snapshot.operatorLog
        ? Boolean(snapshot.operatorLog.unread)
        : current?.operatorLogAt !== undefined;
    case 'fields':
      return lacksStatus(snapshot);
    default:
      return snapshot.unread[source] !== undefined;
  }
}

/** No object may show such trouble, and then only a thorough snapshot has that log. */
export function restsOnOperatorLog(trouble: Pick<LastKnown, 'background' | 'until' | 'evidence'>): boolean {
  const { background, until, evidence } = trouble;
  return Boolean(background && until) && evidence[0]?.source === "The operator's log";
}

/** A pod that is no longer ready has other rules to speak for it. */
function lacksReadyLog({ readyLog }: LastKnown, { pods, poolerPods, logs }: Snapshot): boolean {
  return (
    readyLog !== undefined &&
    [...pods, ...poolerPods].some((pod) => pod.metadata.name === readyLog.pod && isReady(pod)) &&
    !logs.some(
      ({ pod, container, unread }) => pod === readyLog.pod && container === readyLog.container && !unread,
    )
  );
}

/** A forwarder that has started since has not scraped yet, or takes the symptom for a new one. */
function lacksCheck(
  { check }: LastKnown,
  current: Candidate | undefined,
  { snapshot, now }: Database,
): boolean {
  const { checked, symptoms } = snapshot.scrapes ?? {};
  if (!check || !checked) return false;
  const isPending = !current || current.dueAt > now;
  return (
    !checked.includes(check) ||
    (isPending && Boolean(symptoms?.some((it) => it.check === check && it.isUndated)))
  );
}

/** Whether a part of the status in which an operator reports trouble could not be read. */
function lacksStatus({ resource }: Snapshot): boolean {
  return (
    resource.unreadFields?.some(({ path }) =>
      /^status(?:$|\.(?:conditions|phase|certificates))/.test(path),
    ) ?? false
  );
}

function isOver(
  known: LastKnown,
  instance: Instance | undefined,
  unread: Source[],
  current: Candidate | undefined,
  { now, snapshot, kinds, lastBackup, instances, serving, wanted }: Database,
): boolean {
  const isStillTried = snapshot.logs.some(({ pod }) => pod === known.readyLog?.pod);
  if (now >= (known.until ?? Infinity) && !isStillTried) return true;
  if (unread.includes('scrapes')) return known.instance !== undefined && (!instance || instance.fenced);
  if (known.background) {
    const hasSucceededSince = !lastBackup?.failure && (lastBackup?.succeededAt ?? 0) > known.since;
    const isSeenOver = !current && !unread.some((source) => kinds[source]?.kind === known.object.kind);
    return (
      (known.object.kind.endsWith('Backup') && hasSucceededSince) ||
      (known.object.kind === 'Backup' && isSeenOver)
    );
  }
  if (snapshot.unread.pods) return false;
  if (!instance) return !current && serving && instances.filter(({ ready }) => ready).length >= wanted;
  const knowsAttempt = known.attempt !== undefined && !known.foundWithout?.includes('pods');
  const hasMovedOn = knowsAttempt && known.attempt !== attemptOf(instance);
  const isBeingReplaced =
    known.object.name === instance.name &&
    !instance.pod &&
    instance.setup?.state === 'unfinished' &&
    !known.provisioning;
  return (
    isBeingReplaced ||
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
