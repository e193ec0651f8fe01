// What must be true once the faults have stopped and pgwhy has had time to catch up.
import { pathOf } from '../lab/api.ts';

const CLOCK_TOLERANCE = 2000;
const total = (records, action) =>
  records.filter((record) => record.action === action && record.outcome === 'done');

/** Returns what is not: `problems` that time may still mend, and `lasting` ones. */
export async function judge({ service, slack, namespace, lab, stack, patches, episodes }, herd, clicker) {
  const trail = await service.history();
  const threads = await slack.threads();
  const events = (await lab.api.list('v1', 'Event', namespace)).filter(
    ({ source }) => source.component === 'pgwhy',
  );
  const problems = clicker.judge(trail);

  for (const { name, database, cause, spells, ticks, isDeleted } of herd.members) {
    const expect = (holds, what) => holds || problems.push(`${name}: ${what}`);
    const records = trail.filter(
      (record) => record.database?.namespace === namespace && record.database.name === name,
    );
    const [opened, closed] = ['incident.opened', 'incident.closed'].map((action) => total(records, action));
    const wanted = cause && !isDeleted ? 1 : 0;
    expect(
      opened.length - closed.length === wanted,
      `${opened.length} incidents opened and ${closed.length} closed`,
    );

    // A recovery is judged on a snapshot, which must be from while the database was well.
    for (const { time, reason } of closed) {
      const at = Date.parse(time);
      const wasMended = spells
        .slice(1)
        .some(({ from, to }) => from - CLOCK_TOLERANCE <= at && at <= to + CLOCK_TOLERANCE);
      expect(
        reason.startsWith('recovered') ? wasMended : isDeleted,
        `closed at ${time} (${reason}), and was not mended then`,
      );
    }

    const own = threads.filter(({ text }) => text.includes(`${namespace}/${name} `));
    const idOf = ({ blocks }) => /Incident: (\w+)/.exec(JSON.stringify(blocks))[1];
    const open = own.filter(({ text }) => !/^(Resolved|Closed)/.test(text));
    expect(
      open.length === wanted && open.every(({ text }) => text.includes(cause)),
      `Slack shows ${JSON.stringify(open.map(({ text }) => text))} as open`,
    );
    expect(new Set(own.map(idOf)).size === own.length, 'an incident has two messages');
    for (const thread of own) {
      const recorded = total(records, 'message.send').filter(({ incidentId }) => incidentId === idOf(thread));
      expect(
        recorded.length === 1 + thread.replies.length,
        `incident ${idOf(thread)} has ${1 + thread.replies.length} messages and ${recorded.length} records`,
      );
    }
    const written = events.filter(({ involvedObject }) => involvedObject.name === name);
    expect(written.length <= total(records, 'event.create').length, 'an Event has no audit record');
    // Once a database is gone, a patch whose reply was lost cannot be confirmed.
    const writes = records.filter(
      ({ action, outcome, reason }) =>
        action === 'conditions.write' &&
        (outcome === 'done' || (isDeleted && reason.startsWith('not confirmed'))),
    );
    const applied = patches[`${pathOf(database.resource)}/status`] ?? 0;
    expect(applied <= writes.length, `${applied} patches of its conditions have ${writes.length} records`);
    if (isDeleted) continue;

    const conditions = await database.conditions();
    const available = `Available=${conditions.Available?.status}/${conditions.Available?.reason}`;
    expect(
      available === (cause ? `Available=False/${cause}` : 'Available=True/PrimaryReady'),
      `${available}, and its trouble is ${cause}`,
    );
    const lastWritten = total(records, 'conditions.write').findLast(({ reason }) =>
      reason.includes('Available='),
    );
    expect(lastWritten?.reason.includes(available), `${available} has no audit record`);
    const isKept = ({ type, message }) => conditions[type]?.message === message;
    expect(conditions.Ready && ticks.slice(-5).every(isKept), "a condition of the operator's was lost");
  }
  const verdicts = episodes.map((episode) => episode.judge(trail));
  problems.push(...verdicts.flatMap((verdict) => verdict.problems));
  const refusals = (stack?.aws.refused ?? []).map(
    ({ role, service, operation }) => `IAM refused ${service}:${operation} to ${role}`,
  );
  const lasting = [...verdicts.flatMap((verdict) => verdict.lasting), ...new Set(refusals)];
  const figures = {
    incidents: total(trail, 'incident.opened').length,
    messages: total(trail, 'message.send').length,
  };
  return { problems, lasting, figures };
}
