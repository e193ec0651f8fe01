// One small function per condition. Messages hold no age and no counter, so an unchanged cluster causes no write.
import type { Condition } from '../contracts/diagnosis.ts';
import { SIGNATURE } from '../contracts/fields.ts';
import type { Database } from '../operators/model.ts';
import { clip, plain, sentence } from '../text/plain.ts';
import type { Charge } from './suspicion.ts';
import type { Verdict } from './verdict.ts';

export interface ConditionSettings {
  prefix: string;
  stalled: boolean;
}

type Statement = Omit<Condition, 'type'>;
const MESSAGE_LENGTH = 4096;

export function conditionsFor(
  database: Database,
  verdict: Verdict,
  { prefix, stalled }: ConditionSettings,
): Condition[] {
  const statements: [string, Statement | undefined][] = [
    [`${prefix}Provisioning`, provisioning(database, verdict)],
    [`${prefix}Available`, available(database, verdict)],
    [`${prefix}Degraded`, degraded(verdict)],
    [`${prefix}Unrecoverable`, unrecoverable(database, verdict)],
    // Flux and Helm know this one only by its bare name.
    ['Stalled', stalled ? stalledOn(verdict) : undefined],
  ];
  return statements.flatMap(([type, statement]) =>
    statement
      ? [{ type, ...statement, message: clip(plain(statement.message), MESSAGE_LENGTH) + SIGNATURE }]
      : [],
  );
}

function notObserved({ summary }: Verdict): Statement {
  return { status: 'Unknown', reason: 'NotObserved', message: summary };
}

/** The evidence comes last: after a restart, a refusal is read back from there. */
function blame(status: Statement['status'], charge: Charge, verdict: Verdict, more = ''): Statement {
  const summary = charge === verdict.due[0] ? verdict.summary : sentence(charge.what);
  const [evidence] = charge.evidence;
  const message = `${summary}${more}${evidence ? ` ${evidence.source}: ${evidence.text}` : ''}`;
  return { status, reason: charge.cause, message };
}

function provisioning(database: Database, verdict: Verdict): Statement {
  const charge = verdict.due.find((due) => due.provisioning);
  if (charge) return blame('False', charge, verdict);
  const { instances, wanted, hasServed, snapshot } = database;
  const isCreating = !hasServed || instances.length < wanted || instances.some(({ isNew }) => isNew);
  if (
    verdict.health === 'Unknown' ||
    (isCreating && hasServed && (snapshot.unread.claims ?? snapshot.unread.pods))
  ) {
    return { ...notObserved(verdict), message: 'Not all of its objects could be read.' };
  }
  return isCreating
    ? { status: 'True', reason: 'InProgress', message: 'Instances are being created.' }
    : { status: 'True', reason: 'Succeeded', message: 'Every instance has been created.' };
}

function available(database: Database, verdict: Verdict): Statement {
  if (database.serving) {
    const primary = database.instances.find(({ isPrimary }) => isPrimary)?.name ?? database.name;
    return { status: 'True', reason: 'PrimaryReady', message: `The primary, ${primary}, is ready.` };
  }
  const [root] = verdict.due;
  if (root && verdict.health !== 'Degraded') return blame('False', root, verdict);
  if (database.snapshot.unread.pods && !database.pause) return notObserved(verdict);
  return {
    status: 'False',
    reason: database.pause ?? database.activity ?? 'Restarting',
    message: verdict.summary,
  };
}

function degraded(verdict: Verdict): Statement {
  const [root] = verdict.due;
  if (verdict.health === 'Unknown') return notObserved(verdict);
  if (root && verdict.health !== 'Blocked') return blame('True', root, verdict);
  return {
    status: 'False',
    reason: 'AsExpected',
    message: root ? 'It has not served yet.' : 'No problem is known.',
  };
}

function unrecoverable(database: Database, verdict: Verdict): Statement {
  if (verdict.health === 'Unknown') return notObserved(verdict);
  const terminal = database.serving ? [] : verdict.due.filter((due) => due.terminal);

  // A failed join says nothing about the instances that hold the data.
  const job = terminal.find(
    (due) => due.terminal === 'job' && (!database.hasServed || due.instance?.isPrimary),
  );
  if (job) {
    const deeper = job.cause === 'JobFailed' ? '' : ` Cause: ${job.cause}.`;
    const command = job.fix.find((fix) => fix.command?.includes(' logs '))?.command;
    return {
      ...blame('True', job, verdict, `${deeper}${command ? ` See: ${command}.` : ''}`),
      reason: 'JobFailed',
    };
  }

  const [lost] = lastCopies(database, verdict.due);
  if (lost) return blame('True', lost, verdict);
  if (database.snapshot.unread.jobs && !database.serving && !database.hasServed)
    return { ...notObserved(verdict), message: 'Its Jobs could not be read.' };
  return { status: 'False', reason: 'Recoverable', message: 'Nothing known rules out recovery.' };
}

/** The findings of lost data, if they leave the database no copy. */
export function lastCopies({ serving, instances, snapshot }: Database, due: Charge[]): Charge[] {
  const lost = serving ? [] : due.filter(({ terminal }) => terminal === 'data');
  const areAllKnown = !snapshot.unread.claims || lost.some(({ wasLastCopy }) => wasLastCopy);
  const noneLeft =
    lost.some(({ instance }) => !instance) ||
    (areAllKnown &&
      instances.every((instance) => instance.isNew || lost.some((each) => each.instance === instance)));
  return noneLeft ? lost : [];
}

function stalledOn(verdict: Verdict): Statement | undefined {
  const [root] = verdict.due;
  if (verdict.health === 'Unknown') return notObserved(verdict);
  return root && verdict.health !== 'Degraded' ? blame('True', root, verdict) : undefined;
}
