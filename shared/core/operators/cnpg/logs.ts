// The log of CloudNativePG's instance manager and its plugins.
import * as z from 'zod';
import type { Entry, ProgramLogs } from '../../logs/dialect.ts';
import { fromRecord, isErrorLevel, postgresRecord, words } from '../../logs/json.ts';
import { network } from '../../logs/signatures/cluster.ts';
import { CLONE_STEP, RESTORE_STEP } from '../../logs/signatures/data.ts';
import { missingReference } from '../../logs/signatures/settings.ts';
import type { Signature } from '../../logs/signatures/signature.ts';
import { IMPORT_STEP } from '../../logs/signatures/sources.ts';
import { weigh } from '../../logs/weight.ts';

const plugin: Signature = {
  cause: 'PluginUnavailable',
  pattern:
    /plugin (?:is )?not available|unknown plugin|while connecting to plugin|while getting plugin connection|rpc error: code = Unavailable/i,
  meaning: 'cannot reach its plugin',
  advice: 'Check that the plugin is installed, and that its sidecar is in the pod and running.',
};

/** Azure is only the last cloud that is tried, so this means that none is configured. */
const NO_CLOUD = {
  pattern: /missing Azure credentials/,
  meaning: 'is given no credentials for any object store',
};

const unarchived: Signature = {
  cause: 'ArchivingFailing',
  pattern: /while ensuring all WAL files are archived/,
  meaning: 'cannot step down before it has archived its WAL',
  advice: 'Make archiving work again, and it goes on by itself. Never delete WAL files by hand.',
};

/** What the old primary or the new one says while a switchover waits for it. */
const holds: (Pick<Signature, 'pattern' | 'meaning' | 'advice'> & Partial<Signature>)[] = [
  unarchived,
  {
    pattern: /^Waiting for promotion token to be verified/,
    meaning: 'has not replayed the WAL that its promotion token names',
    advice: "Let the demoted cluster archive its last WAL, and see that the token is that cluster's latest.",
  },
  {
    pattern: /error promoting instance|server did not promote in time/,
    meaning: 'does not finish its promotion',
    advice: 'It replays all the WAL that it can get first. Let it reach the archive, and do not restart it.',
  },
  {
    pattern: /^Primary lease not yet acquired/,
    meaning: 'waits for the primary lease, which another instance holds',
    advice: 'See that the old primary has stopped. Its lease then runs out by itself.',
  },
  {
    pattern: /^WAL receiver is still active, waiting/,
    meaning: 'still receives WAL, so the old primary has not stopped',
    advice:
      'Get the old primary to stop: end the sessions that hold up its shutdown, or power off its node if that is lost.',
  },
];

const entry = z.object({
  level: words,
  severity: words,
  logger: words,
  msg: words,
  message: words,
  error: words,
  err: words,
  pipe: words,
  record: postgresRecord.extend({ msg: words }).optional().catch(undefined),
});

/** The manager wraps PostgreSQL's records, and what the programs that it runs print. */
function unwrap(value: unknown): Entry | undefined {
  const { data } = entry.safeParse(value);
  if (!data) return undefined;
  // PgBouncer's.
  if (data.record?.msg) return { line: { text: data.record.msg, weight: weigh(data.record.msg) } };
  if (data.record) return fromRecord(data.record);
  const isError = isErrorLevel(data.level ?? data.severity ?? '') || Boolean(data.error ?? data.err);
  // Until its collector starts, PostgreSQL's lines come through a file instead of a pipe.
  const isOutput =
    data.pipe ?? (!isError && /^(?:postgres$|initdb|pg_|barman-cloud-)/.test(data.logger ?? ''));
  return isOutput ? { output: data.msg ?? data.message ?? '' } : undefined;
}

export const managerLogs: ProgramLogs = {
  unwrap,
  signs: {
    reconciling: /^Reconciler error: /,
    restoring: /^(?:Failed restoring WAL file|wal-restore command failed)/,
    roles: /^synchronizing roles: /,
    'role retries': /^Triggered a managed role reconciliation/,
  },
  ends: { restoring: /^Restored WAL file/ },
  progress:
    /^(?:Target backup found|Starting barman-cloud-restore|Restore completed|Starting up instance|Running pg_(?:dump|restore)|(?:ex|im)porting database)/,
  signatures: {
    archiving: [
      plugin,
      {
        ...NO_CLOUD,
        cause: 'ObjectStoreAccessFailed',
        advice: "Add the credentials for the store's cloud to its configuration.",
      },
    ],
    setup: [
      // A running instance also reports the Secrets of roles and of monitoring, and serves without them.
      {
        ...missingReference,
        pattern: /(?:refreshing|downloading) secrets: .{0,300}" not found/,
        during: ['run'],
        circumstantial: true,
      },
      {
        ...NO_CLOUD,
        cause: 'RestoreFailed',
        advice:
          'Restore from an external cluster that names the store with its credentials, or the plugin. A Backup that a plugin took does not say where it is stored.',
        during: ['restore'],
      },
      {
        cause: 'JobFailed',
        pattern: /could not execute (?:init \w{1,12} queries|post init application SQL|queries)/,
        meaning: 'fails on one of the SQL statements that it was given to run after initdb',
        advice: 'Correct the statement.',
        during: ['create', 'import'],
      },
      {
        cause: 'ImportFailed',
        pattern: /logical import: .{0,200}permission denied for (?:table|relation) pg_authid/,
        meaning: "may not read its source's roles, which only a superuser can",
        advice:
          'Import without roles, and declare them in the Cluster instead. A managed service has no superuser.',
        during: ['create', 'import'],
      },
      {
        cause: 'InvalidConfiguration',
        pattern: /wrong username '[^']{0,64}' in secret, expected/,
        meaning: "has a Secret whose username is not its role's",
        advice: "Set the Secret's username to the one that the message expects.",
        circumstantial: true,
      },
      {
        cause: 'InvalidConfiguration',
        pattern: /: (?:missing external cluster|external cluster not found)/,
        meaning: 'names a source that is not among its external clusters',
        advice: 'Give the source and its entry among the external clusters the same name.',
        during: ['run', 'import', 'clone'],
        circumstantial: true,
      },
      ...holds.map((hold): Signature => ({ cause: 'FailoverStuck', during: ['switchover'], ...hold })),
    ],
    network: [
      { ...plugin, circumstantial: true },
      {
        ...network,
        pattern: /^Instance connectivity error - liveness probe failing/,
        meaning: 'stops itself, because it reaches neither the Kubernetes API nor the other instances',
        advice: 'Let the instances reach port 8000 of one another.',
        during: ['run'],
      },
      {
        ...network,
        pattern:
          /while waiting for API server connectivity|while executing get cluster\. Will wait and retry/,
        // The API server has answered.
        unless: /forbidden|Unauthorized|not found|provide credentials|x509: /,
      },
    ],
    failedStep: [
      { ...unarchived, during: ['run'], circumstantial: true, vague: true },
      { ...CLONE_STEP, pattern: /Error joining node|error in pg_basebackup/ },
      { ...RESTORE_STEP, pattern: /Error while restoring a backup|Barman cloud restore exception/ },
      {
        ...IMPORT_STEP,
        pattern: /while executing logical import/,
        during: ['create', 'import'],
        vague: true,
      },
    ],
  },
};
