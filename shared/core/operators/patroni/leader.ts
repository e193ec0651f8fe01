// No leader, or two.
import type { Fix } from '../../model/diagnosis.ts';
import { runningContainer } from '../../model/pods.ts';
import { adviceFor } from '../../diagnosis/advice.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';
import { currentLogOf, explainLogs, type Explanation } from '../../diagnosis/evidence.ts';
import type { DatabaseRule } from '../../diagnosis/rule.ts';
import { fromReadyLog, ongoing, readyLogOf } from '../../diagnosis/spells.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import { recognise } from '../../logs/recognise.ts';
import { latest, MINUTE } from '../../text/time.ts';
import type { PatroniHost } from './host.ts';
import { RESTORE_ACCESS } from './logs.ts';
import { isLeaderRole, memberRole } from './member.ts';
import { listMembers, patronictl } from './patronictl.ts';
import { memberOf, patroniSays } from './replication.ts';

const MEMBERS_READ = 3;

function explainMembers(database: Database, instances: Instance[], since: number): Explanation {
  const requests = instances.flatMap(({ pod }) => {
    const container = runningContainer(pod, database.container);
    return pod && container ? [currentLogOf(pod, container, since - MINUTE)] : [];
  });
  return explainLogs(database, requests.slice(0, MEMBERS_READ), 'run');
}

export const noLeader =
  (host: PatroniHost): DatabaseRule =>
  (database) => {
    const { leaderlessSince: since, instances, ref } = database;
    if (since === undefined || (!database.hasServed && instances.some(({ preparing }) => preparing)))
      return undefined;
    const { known, evidence, related = [], gaps, logs } = explainMembers(database, instances, since);
    const isPaused = instances.some((instance) => memberOf(instance)?.pause);
    const roles = instances.map((instance) => {
      const state = memberOf(instance)?.state;
      return `${instance.name} ${instance.ready ? 'is a replica' : `has no role${state ? ` (${state})` : ''}`}`;
    });
    const members = { source: `Pods of ${ref.kind}/${ref.name}`, text: roles.join(', ') };
    const reason = known?.cause === 'NoLeader' ? known : undefined;
    return {
      cause: 'NoLeader',
      object: ref,
      what: `Patroni ${isPaused ? 'is paused, and ' : ''}has made none of its pods the leader`,
      evidence: [members, ...evidence, ...related, ...gaps],
      fix:
        reason?.advice === RESTORE_ACCESS
          ? host.restoreAccess(database)
          : [
              listMembers(database, 'See which member is furthest ahead. Delete no volume.'),
              ...(reason?.advice ? [{ text: reason.advice, risk: 'change' as const }] : []),
              ...(isPaused ? [resume(database)] : lastResort(database, host)),
            ],
      since,
      provisioning: !database.hasServed,
      // A replica that runs and is not promoted is news of its own.
      follows: instances.some(({ ready }) => ready) ? undefined : 'primary',
      logs,
    };
  };

/** A leader that is cut off from the API server steps down, and cannot take its label off. Only its log tells. */
export const leaderSteppedDown =
  (host: PatroniHost): DatabaseRule =>
  (database) => {
    const leader = database.instances.find(({ isPrimary, ready }) => isPrimary && ready);
    const leads = !database.isStandby && database.leaderlessSince === undefined;
    const log = leader && leads ? readyLogOf(leader.pod, database) : undefined;
    const trouble = log && ongoing(database, log, 'leadership');
    if (!leader || !log || !trouble) return undefined;
    const refusal = ongoing(database, log, 'lock refused');
    const { known, evidence } = refusal
      ? { known: recognise([refusal.line], 'run', database.logs)?.signature, evidence: refusal.evidence }
      : explainLogs(database, [log], 'run');
    const reason = known?.cause === 'NoLeader' || known?.cause === 'NetworkBlocked' ? known : undefined;
    return {
      ...fromReadyLog(log, trouble),
      cause: reason?.cause ?? 'NoLeader',
      what: `${leader.name} has stepped down and takes no writes${reason ? `: it ${reason.meaning}` : ''}`,
      evidence: [...(reason ? evidence : []), ...trouble.evidence],
      fix:
        reason?.advice === RESTORE_ACCESS
          ? host.restoreAccess(database)
          : adviceFor({ cause: 'NetworkBlocked', advice: reason?.advice }, undefined, database),
      background: false,
      outage: true,
    };
  };

function resume(database: Database): Fix {
  return {
    text: 'Once the maintenance that it was paused for is over, let Patroni start PostgreSQL and elect a leader again.',
    command: patronictl(database, `resume ${database.name}`),
    risk: 'change',
  };
}

function lastResort(database: Database, host: PatroniHost): Fix[] {
  const [first, ...others] = database.instances.filter(({ ready }) => ready);
  if (!first) {
    const member = database.instances.find(({ pod }) => pod?.status.phase === 'Running');
    return [
      ...(member ? host.readServerLog(member, database) : []),
      ...host.startWaitingMembers(database),
      {
        text: 'Mend what keeps the member with the newest data from starting. Patroni then elects it by itself.',
        risk: 'change',
      },
    ];
  }
  const candidate = others.length === 0 ? first.name : "'<MEMBER_FURTHEST_AHEAD>'";
  return [
    {
      text: 'If the last leader cannot come back, promote a replica by hand. The commits that it lacks are lost.',
      command: patronictl(database, `failover ${database.name} --candidate ${candidate} --force`),
      risk: 'destructive',
    },
  ];
}

/** The grace period outlasts a label that is left on a leader whose node has just been lost. */
export const twoLeaders =
  (host: PatroniHost): DatabaseRule =>
  (database) => {
    const { ref, snapshot } = database;
    const leaders = database.instances.filter(
      ({ pod, ready }) => pod && ready && isLeaderRole(memberRole(pod, host.roleLabel)),
    );
    if (leaders.length < 2 || database.isStandby) return undefined;
    const names = leaders.map(({ name }) => name).join(' and ');
    const since = Math.max(
      database.progressedAt,
      latest(snapshot.witnessed.phaseChangedAt ?? snapshot.witnessed.movedAt),
    );
    const { known, evidence, logs } = explainMembers(database, leaders, since);
    const stray = "'<MEMBER_WITHOUT_THE_LOCK>'";
    return {
      cause: 'SplitBrain',
      object: ref,
      what: `${names} each act as the primary, and may take different writes`,
      evidence: [
        { source: `Pods of ${ref.kind}/${ref.name}`, text: `${names} have the role master` },
        ...leaders.flatMap(patroniSays),
        ...(known ? evidence : []),
      ],
      fix: [
        listMembers(database, 'See which of them holds the leader lock: its role is Leader.'),
        {
          text: 'Save the data of the other one, since the commits that only it has will be discarded.',
          command: `${kubectl(database, `exec ${stray} -c ${database.container} -- pg_dumpall -U postgres`)} > ${database.name}-rescued-"$(date +%s)".sql`,
          risk: 'read',
        },
        {
          text: 'Delete its pod. Patroni then rewinds it if it can. Diagnose again, since it may need a fresh copy.',
          command: kubectl(database, `delete pod ${stray}`),
          risk: 'destructive',
        },
        ...(leaders.some((leader) => memberOf(leader)?.pause) ? [resume(database)] : []),
      ],
      since,
      outage: true,
      logs,
    };
  };
