// Switchovers, failovers and other changes of state that do not finish.
import type { DatabaseRule } from '../rule.ts';
import { kubectl, operatorSays, readOperatorLog } from '../wording.ts';

export const switchoverStuck: DatabaseRule = (database) => {
  const { switchover, ref } = database;
  if (!switchover) return undefined;
  return {
    cause: 'FailoverStuck',
    object: ref,
    what: switchover.to
      ? `the change of primary from ${switchover.from} to ${switchover.to} does not finish`
      : `no instance has been chosen to take over from ${switchover.from}`,
    evidence: operatorSays(database),
    fix: [
      ...(switchover.to
        ? [
            {
              risk: 'read' as const,
              text: `See what ${switchover.to} is waiting for.`,
              command: kubectl(database, `logs ${switchover.to} -c ${database.container}`),
            },
          ]
        : []),
      readOperatorLog(database),
    ],
    since: switchover.since,
    allowance: switchover.isPlanned ? database.shutdownAllowance : 0,
  };
};

export const transitionStuck: DatabaseRule = (database) => {
  const { transition, ref } = database;
  if (!transition) return undefined;
  const { cause, what, evidence, since, limit } = transition;
  return {
    cause,
    object: ref,
    what,
    evidence: [evidence],
    fix: [readOperatorLog(database)],
    since,
    allowance: limit,
    routine: true,
    // A database that is going into hibernation is not meant to serve, so this is no outage.
    background: database.pause === 'Hibernated',
  };
};
