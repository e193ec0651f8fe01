// What the errors of the operator's create, update and sync mean. Each is wrapped in the name of the step that failed.
import type { Cause } from '../../model/causes.ts';
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Follows } from '../../diagnosis/database.ts';
import { patchSpec } from '../../diagnosis/wording.ts';
import { listMembers, patronictl } from '../patroni/patronictl.ts';

export interface Failure {
  cause: Cause;
  pattern: RegExp;
  what: string;
  advice: string;
  steps?: (database: Database) => Fix[];
}

const NEXT_SYNC = 'The operator tries again at its next sync, or when the spec changes.';

export const switchoverFails: Failure = {
  cause: 'FailoverStuck',
  pattern: /skipping switchover|could not perform switch ?over|^Switchover from .{1,600} FAILED/,
  what: 'its switchover keeps failing',
  advice: `Bring a replica into step with the leader. ${NEXT_SYNC}`,
  steps: (database) => [
    listMembers(database, 'See whether a replica streams, and with how much lag.'),
    {
      text: 'If one is in step, switch over to it yourself.',
      command: patronictl(database, `switchover ${database.name} --candidate '<REPLICA>' --force`),
      risk: 'disruptive',
    },
  ],
};

/** The first that matches wins. */
const FAILURES: Failure[] = [
  switchoverFails,
  {
    cause: 'RoleNotReconciled',
    pattern: /password authentication failed for user/,
    what: "the operator cannot log in, because the password in its Secret is not the role's",
    advice: 'Put back the Secret that the database was made with.',
    steps: (database) => [
      {
        text: 'Or give the role the password that the Secret has now.',
        command: resetPassword(database),
        risk: 'change',
      },
      syncNow(database),
    ],
  },
  {
    cause: 'PoolerFailing',
    pattern: /could not (?:sync|create) connection pooler|pooler lookup function/,
    what: 'the operator cannot set up its connection pooler',
    advice: `Correct what the error names under spec.connectionPooler. ${NEXT_SYNC}`,
  },
  {
    cause: 'ResizeStuck',
    pattern:
      /could not (?:update persistent volume claim|sync (?:persistent )?volumes|resize )|EBS volume adjustments|errors occurr?ed during EBS/,
    what: 'the operator cannot grow its volumes',
    advice:
      "Allow expansion in the volumes' StorageClass, or mend what else the error names. Until then the operator applies no other change.",
    steps: (database) => {
      const size = database.snapshot.claims[0]?.spec.resources?.requests?.storage;
      const command =
        size && /^[\d.]{1,20}[A-Za-z]{0,2}$/.test(size) && patchSpec(database, { volume: { size } });
      return command
        ? [{ text: 'Or go back to the size that the volumes have.', command, risk: 'change' }]
        : [];
    },
  },
  {
    cause: 'RoleNotReconciled',
    pattern:
      /could not (?:init users|create users|sync roles)|could not init (?:robot|default|infrastructure|human) /,
    what: 'the operator cannot apply its roles',
    advice: `Correct the role that the error names, under spec.users or in the operator's infrastructure roles. ${NEXT_SYNC}`,
  },
  {
    cause: 'DatabaseNotReconciled',
    pattern: /could not sync (?:prepared )?databases?\b|could not (?:sync|create) streams/,
    what: 'the operator cannot apply its databases',
    advice: `Correct what the error names under spec.databases, spec.preparedDatabases or spec.streams. ${NEXT_SYNC}`,
  },
  {
    cause: 'BackupOverdue',
    pattern: /(?:cron job for logical backups|sync (?:the )?logical backup jobs?)\b/,
    what: 'the operator cannot schedule its logical backups',
    advice: 'Correct spec.logicalBackupSchedule, or what else the error names.',
  },
  {
    cause: 'InvalidConfiguration',
    pattern:
      /could not generate resource requirements|could not parse volume size|could not generate (?:Spilo JSON|volume claim template)|name must match|name cannot be longer than|must confirm to DNS-1035/,
    what: 'the operator rejects its definition',
    advice: 'Correct what the operator names.',
  },
];

function syncNow({ snapshot }: Database): Fix {
  const [deployment] = snapshot.operatorDeployments;
  const namespace = (deployment ?? snapshot.operatorPods[0])?.metadata.namespace ?? "'<NAMESPACE>'";
  const name = deployment?.metadata.name ?? 'postgres-operator';
  return {
    text: "If it cannot wait for the operator's next sync, by default within 30 minutes, restart the operator. That syncs every database now.",
    command: `kubectl -n ${namespace} rollout restart deployment/${name}`,
    risk: 'disruptive',
  };
}

/** psql asks for the password twice, and sends only its hash. Given none, it would clear the role's. */
function resetPassword(database: Database): string {
  const leader = database.instances.find(({ isPrimary }) => isPrimary)?.name ?? `${database.name}-0`;
  const secret = `postgres.${database.name}.credentials.postgresql.acid.zalan.do`;
  const get = `kubectl -n ${database.namespace} get secret ${secret}`;
  const read = `${get} -o name && ${get} -o 'go-template={{.data.password | base64decode}}{{"\\n"}}{{.data.password | base64decode}}{{"\\n"}}'`;
  return `${read} | kubectl -n ${database.namespace} exec -i ${leader} -c ${database.container} -- psql -U postgres -c '\\password'`;
}

/** Waiting for the pods, or calling Patroni, fails with any of them. */
const WITH_PODS =
  /pod labels error|statefulset error|recreate (?:\w+ ){0,2}pods?\b|(?:from|for|in|within) pod |Patroni (?!resources)|switch ?over|:8008\b|cluster is not ready/i;
/** The operator's own SQL is refused with "pq:" too, but then it has a connection. */
const WITH_PRIMARY =
  /init (?:db|database) connection|:5432\b|driver: bad connection|read-only transaction|the database system is|terminating connection/;

/** Without a message, the pods are the likeliest reason. */
export function followedBy(message: string | undefined): Follows | undefined {
  if (message === undefined || WITH_PODS.test(message)) return 'any instance';
  return WITH_PRIMARY.test(message) ? 'primary' : undefined;
}

/** A step that failed for want of a connection, or of a quota or a grant, says nothing of what it was to apply. */
export function recogniseFailure(message: string): Failure | undefined {
  const failure = FAILURES.find(({ pattern }) => pattern.test(message));
  const isOwn = failure === switchoverFails || /password authentication/.test(message);
  return isOwn || !(followedBy(message) ?? /exceeded quota|is forbidden: User/.test(message))
    ? failure
    : undefined;
}

export function explain({ what, advice, steps }: Failure, database: Database): { what: string; fix: Fix[] } {
  return { what, fix: [{ text: advice, risk: 'change' }, ...(steps?.(database) ?? [])] };
}
