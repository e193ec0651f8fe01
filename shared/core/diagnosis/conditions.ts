// One small function per condition. Messages hold no age and no counter, so an unchanged cluster causes no write.
import type { Condition } from '../model/diagnosis.ts';
import { SIGNATURE } from '../model/fields.ts';
import { clip, plain, sentence } from '../text/plain.ts';
import type { Database } from './database.ts';
import type { Assessment } from './health.ts';
import type { Candidate } from './rule.ts';

export interface ConditionSettings {
  prefix: string;
  stalled: boolean;
}

type Statement = Omit<Condition, 'type'>;
const MESSAGE_LENGTH = 4096;

export function conditionsFor(
  database: Database,
  assessment: Assessment,
  { prefix, stalled }: ConditionSettings,
): Condition[] {
  const statements: [string, Statement | undefined][] = [
    [`${prefix}Provisioning`, provisioning(database, assessment)],
    [`${prefix}Available`, available(database, assessment)],
    [`${prefix}Degraded`, degraded(assessment)],
    [`${prefix}Unrecoverable`, unrecoverable(database, assessment)],
    // Flux and Helm know this one only by its bare name.
    ['Stalled', stalled ? stalledOn(assessment) : undefined],
  ];
  return statements.flatMap(([type, statement]) =>
    statement
      ? [{ type, ...statement, message: clip(plain(statement.message), MESSAGE_LENGTH) + SIGNATURE }]
      : [],
  );
}

function notObserved({ summary }: Assessment): Statement {
  return { status: 'Unknown', reason: 'NotObserved', message: summary };
}

/** The evidence comes last: after a restart, a refusal is read back from there. */
function reporting(
  status: Statement['status'],
  candidate: Candidate,
  assessment: Assessment,
  more = '',
): Statement {
  const summary = candidate === assessment.due[0] ? assessment.summary : sentence(candidate.what);
  const [evidence] = candidate.evidence;
  const message = `${summary}${more}${evidence ? ` ${evidence.source}: ${evidence.text}` : ''}`;
  return { status, reason: candidate.cause, message };
}

function provisioning(database: Database, assessment: Assessment): Statement {
  const candidate = assessment.due.find((due) => due.provisioning);
  if (candidate) return reporting('False', candidate, assessment);
  const { instances, wanted, hasServed, snapshot } = database;
  const isCreating = !hasServed || instances.length < wanted || instances.some(({ isNew }) => isNew);
  if (
    assessment.health === 'Unknown' ||
    (isCreating && hasServed && (snapshot.unread.claims ?? snapshot.unread.pods))
  ) {
    return { ...notObserved(assessment), message: 'Not all of its objects could be read.' };
  }
  return isCreating
    ? { status: 'True', reason: 'InProgress', message: 'Instances are being created.' }
    : { status: 'True', reason: 'Succeeded', message: 'Every instance has been created.' };
}

function available(database: Database, assessment: Assessment): Statement {
  if (database.serving && assessment.health !== 'Down') {
    const primary = database.instances.find(({ isPrimary }) => isPrimary)?.name ?? database.name;
    return { status: 'True', reason: 'PrimaryReady', message: `The primary, ${primary}, is ready.` };
  }
  const [root] = assessment.due;
  if (root && assessment.health !== 'Degraded') return reporting('False', root, assessment);
  if (database.snapshot.unread.pods && !database.pause) return notObserved(assessment);
  return {
    status: 'False',
    reason: database.pause ?? database.activity ?? 'Restarting',
    message: assessment.summary,
  };
}

function degraded(assessment: Assessment): Statement {
  const [root] = assessment.due;
  if (assessment.health === 'Unknown') return notObserved(assessment);
  if (root && assessment.health !== 'Blocked') return reporting('True', root, assessment);
  return {
    status: 'False',
    reason: 'AsExpected',
    message: root ? 'It has not served yet.' : 'No problem is known.',
  };
}

function unrecoverable(database: Database, assessment: Assessment): Statement {
  if (assessment.health === 'Unknown') return notObserved(assessment);
  const terminal = database.serving ? [] : assessment.due.filter((due) => due.terminal);

  // A failed join says nothing about the instances that hold the data.
  const job = terminal.find(
    (due) => due.terminal === 'job' && (!database.hasServed || due.instance?.isPrimary),
  );
  if (job) {
    const deeper = job.cause === 'JobFailed' ? '' : ` Cause: ${job.cause}.`;
    const command = job.fix.find((fix) => fix.command?.includes(' logs '))?.command;
    return {
      ...reporting('True', job, assessment, `${deeper}${command ? ` See: ${command}.` : ''}`),
      reason: 'JobFailed',
    };
  }

  const [lost] = lastCopies(database, assessment.due);
  if (lost) return reporting('True', lost, assessment);
  if (database.snapshot.unread.jobs && !database.serving && !database.hasServed)
    return { ...notObserved(assessment), message: 'Its Jobs could not be read.' };
  return { status: 'False', reason: 'Recoverable', message: 'Nothing known rules out recovery.' };
}

/** The findings of lost data, if they leave the database no copy. */
export function lastCopies({ serving, instances, snapshot }: Database, due: Candidate[]): Candidate[] {
  const lost = serving ? [] : due.filter(({ terminal }) => terminal === 'data');
  const areAllKnown = !snapshot.unread.claims || lost.some(({ wasLastCopy }) => wasLastCopy);
  const noneLeft =
    lost.some(({ instance }) => !instance) ||
    (areAllKnown &&
      instances.every((instance) => instance.isNew || lost.some((each) => each.instance === instance)));
  return noneLeft ? lost : [];
}

function stalledOn(assessment: Assessment): Statement | undefined {
  const [root] = assessment.due;
  if (assessment.health === 'Unknown') return notObserved(assessment);
  return root && assessment.health !== 'Degraded' ? reporting('True', root, assessment) : undefined;
}
