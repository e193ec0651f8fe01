import { containersOf } from '../../model/pods.ts';
import { currentLogOf, explainLogs } from '../../diagnosis/evidence.ts';
import { forDatabase, type DatabaseRule, type Rule } from '../../diagnosis/rule.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import { MINUTE } from '../../text/time.ts';

const MEMBERS_READ = 3;

const noLeader: DatabaseRule = (database) => {
  const { leaderlessSince: since, instances, ref } = database;
  if (since === undefined || (!database.hasServed && instances.some(({ preparing }) => preparing)))
    return undefined;
  const members = instances.flatMap(({ pod }) => {
    const container =
      pod && containersOf(pod).find(({ name, state }) => name === database.container && state?.running);
    return pod && container ? [currentLogOf(pod, container, since - MINUTE)] : [];
  });
  const { evidence, gaps, logs } = explainLogs(database, members.slice(0, MEMBERS_READ), 'run');
  const roles = instances.map(({ name, ready }) => `${name} ${ready ? 'is a replica' : 'has no role'}`);
  return {
    cause: 'NoLeader',
    object: ref,
    what: 'Patroni has made none of its pods the leader',
    evidence: [{ source: `Pods of ${ref.kind}/${ref.name}`, text: roles.join(', ') }, ...evidence, ...gaps],
    fix: [
      {
        risk: 'read',
        text: 'See which member is furthest ahead, and why Patroni does not promote it. Delete no volume, and promote a lagging member by hand only if you accept losing the commits that it lacks.',
        command: kubectl(
          database,
          `exec ${members[0]?.pod ?? `${database.name}-0`} -c ${database.container} -- patronictl list`,
        ),
      },
    ],
    since,
    provisioning: !database.hasServed,
    logs,
  };
};

export const patroniRules: Rule[] = [forDatabase('leader election', noLeader)];
