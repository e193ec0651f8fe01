// Switchovers, failovers and other changes of state that do not finish.
import { containersOf } from '../../model/pods.ts';
import { adviceFor } from '../advice.ts';
import type { Database, Instance } from '../database.ts';
import { currentLogOf, explainLogs, isPlugin } from '../evidence.ts';
import type { DatabaseRule, LogRequest, RuleResult } from '../rule.ts';
import { finishSwitchover, unblockOperator } from '../steps/operator.ts';
import { kubectl, operatorSays, readLog } from '../wording.ts';
import { isArchiveCause } from './archiving.ts';

export const switchoverStuck: DatabaseRule = (database) => {
  const { switchover, ref } = database;
  if (!switchover) return undefined;
  const { from, to, since } = switchover;
  const named = (party?: string): Instance | undefined =>
    database.instances.find(({ name }) => name === party);
  const stuck: RuleResult = {
    cause: 'FailoverStuck',
    object: ref,
    what: to
      ? `the change of primary from ${from} to ${to} does not finish`
      : `no instance has been chosen to take over from ${from}`,
    evidence: operatorSays(database),
    fix: finishSwitchover(named(from), named(to), database),
    since,
    allowance: switchover.isPlanned ? database.shutdownAllowance : 0,
  };
  // The new primary waits for the old one, so the old one's reason comes first.
  const parties = [from, to].flatMap((party) => named(party) ?? []);
  return withHold(stuck, parties, database);
};

function runningLogs({ pod }: Instance, since: number, database: Database): LogRequest[] {
  if (!pod) return [];
  return containersOf(pod)
    .filter((each) => each.state?.running && (each.name === database.container || isPlugin(each, database)))
    .map((container) => currentLogOf(pod, container, since));
}

/** Adds what one of these instances says that it waits for. */
function withHold(stuck: RuleResult, parties: Instance[], database: Database): RuleResult {
  const read = parties.map((instance) => {
    const requests = runningLogs(instance, stuck.since, database);
    return { instance, requests, ...explainLogs(database, requests, 'switchover') };
  });
  const logs = read.flatMap(({ requests }) => requests);
  const holder = read.find(({ known }) => known);
  if (!holder?.known) {
    return {
      ...stuck,
      evidence: [...stuck.evidence, ...read.flatMap(({ evidence }) => evidence)],
      logs,
    };
  }

  const { instance, known, requests, evidence } = holder;
  const waitsForArchive = known.cause === 'ArchivingFailing';
  const why = waitsForArchive ? explainLogs(database, requests, 'archive') : undefined;
  const root = why && isArchiveCause(why.known) ? why : undefined;
  const lacksSidecar =
    root?.known?.cause === 'PluginUnavailable' &&
    instance.pod &&
    !containersOf(instance.pod).some((each) => isPlugin(each, database));
  return {
    ...stuck,
    cause: root?.known?.cause ?? stuck.cause,
    what: `${stuck.what}: ${instance.name} ${known.meaning}${root?.known ? `, and ${root.known.meaning}` : ''}`,
    evidence: [
      ...(root?.evidence ?? []),
      ...evidence.filter(({ text }) => text !== root?.evidence[0]?.text),
      ...stuck.evidence,
    ],
    fix: lacksSidecar
      ? [
          {
            text: `Delete pod ${instance.name}, which was made without the plugin's sidecar. Its volumes stay.`,
            command: kubectl(database, `delete pod ${instance.name}`),
            risk: 'disruptive',
          },
        ]
      : [
          ...adviceFor(root?.known ?? known, undefined, database),
          ...requests.slice(0, 1).map((log) => readLog(database, log)),
        ],
    logs,
  };
}

export const transitionStuck: DatabaseRule = (database) => {
  const { transition, ref } = database;
  if (!transition) return undefined;
  const { cause, what, evidence, since, limit } = transition;
  const stuck: RuleResult = {
    cause,
    object: ref,
    what,
    evidence: [evidence],
    fix: unblockOperator(database),
    since,
    allowance: limit,
    routine: true,
    // A database that is going into hibernation is not meant to serve, so this is no outage.
    background: database.pause === 'Hibernated',
  };
  const primaries = database.instances.filter(({ isPrimary }) => isPrimary);
  return cause === 'FailoverStuck' ? withHold(stuck, primaries, database) : stuck;
};
