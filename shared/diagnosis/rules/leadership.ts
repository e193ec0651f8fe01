// Changes of role and of state that do not end.
import { containersOf } from '../../snapshot/pods.ts';
import { MINUTE } from '../../text/time.ts';
import { currentLogOf, explainLogs } from '../evidence.ts';
import type { DatabaseRule } from '../suspicion.ts';
import { kubectl, operatorSays, readOperatorLog } from '../wording.ts';

export const handoverStuck: DatabaseRule = (database) => {
  const { handover, ref } = database;
  if (!handover) return undefined;
  return {
    cause: 'FailoverStuck',
    object: ref,
    what: handover.to
      ? `the change of primary from ${handover.from} to ${handover.to} does not finish`
      : `no instance has been chosen to take over from ${handover.from}`,
    evidence: operatorSays(database),
    fix: [
      ...(handover.to
        ? [
            {
              text: `See what ${handover.to} is waiting for.`,
              command: kubectl(database, `logs ${handover.to} -c ${database.container}`),
            },
          ]
        : []),
      readOperatorLog(database),
    ],
    since: handover.since,
    allowance: handover.isPlanned ? database.shutdownAllowance : 0,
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
    // It was meant to stop serving.
    background: database.pause === 'Hibernated',
  };
};

const CANDIDATES_READ = 3;

export const noLeader: DatabaseRule = (database) => {
  const { leaderlessSince: since, instances, ref } = database;
  if (since === undefined || (!database.hasServed && instances.some(({ preparing }) => preparing)))
    return undefined;
  const candidates = instances.flatMap(({ pod }) => {
    const container =
      pod && containersOf(pod).find(({ name, state }) => name === database.container && state?.running);
    return pod && container ? [currentLogOf(pod, container, since - MINUTE)] : [];
  });
  const { evidence, gaps, logs } = explainLogs(database, candidates.slice(0, CANDIDATES_READ), 'run');
  const roles = instances.map(({ name, ready }) => `${name} ${ready ? 'is a replica' : 'has no role'}`);
  return {
    cause: 'NoLeader',
    object: ref,
    what: 'Patroni has made none of its pods the leader',
    evidence: [{ source: `Pods of ${ref.kind}/${ref.name}`, text: roles.join(', ') }, ...evidence, ...gaps],
    fix: [
      {
        text: 'See which member is furthest ahead, and why Patroni does not promote it. Delete no volume, and promote a lagging member by hand only if you accept losing the commits that it lacks.',
        command: kubectl(
          database,
          `exec ${candidates[0]?.pod ?? `${database.name}-0`} -c ${database.container} -- patronictl list`,
        ),
      },
    ],
    since,
    provisioning: !database.hasServed,
    logs,
  };
};
