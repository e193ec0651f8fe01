// The log of CloudNativePG's instance manager and its plugins.
import * as z from 'zod';
import type { Entry, ProgramLogs } from '../../logs/dialect.ts';
import { fromRecord, isErrorLevel, postgresRecord, words } from '../../logs/json.ts';
import { CLONE_STEP, RESTORE_STEP } from '../../logs/signatures/data.ts';
import { missingReference } from '../../logs/signatures/settings.ts';
import type { Signature } from '../../logs/signatures/signature.ts';
import { weigh } from '../../logs/weight.ts';

const plugin: Signature = {
  cause: 'PluginUnavailable',
  pattern:
    /plugin (?:is )?not available|unknown plugin|while connecting to plugin|while getting plugin connection|rpc error: code = Unavailable/i,
  meaning: 'cannot reach its plugin',
  advice: 'Check that the plugin is installed, and that its sidecar is in the pod and running.',
};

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
  signs: { reconciling: /^Reconciler error: / },
  progress:
    /^(?:Target backup found|Starting barman-cloud-restore|Restore completed|Starting up instance|Running pg_(?:dump|restore)|(?:ex|im)porting database)/,
  signatures: {
    archiving: [plugin],
    setup: [
      // A running instance also reports the Secrets of roles and of monitoring, and serves without them.
      {
        ...missingReference,
        pattern: /(?:refreshing|downloading) secrets: .{0,300}" not found/,
        during: ['run'],
        circumstantial: true,
      },
      {
        cause: 'JobFailed',
        pattern: /could not execute (?:init \w{1,12} queries|post init application SQL|queries)/,
        meaning: 'fails on one of the SQL statements that it was given to run after initdb',
        advice: 'Correct the statement.',
        during: ['create'],
      },
    ],
    network: [{ ...plugin, circumstantial: true }],
    failedStep: [
      { ...CLONE_STEP, pattern: /Error joining node|error in pg_basebackup/ },
      { ...RESTORE_STEP, pattern: /Error while restoring a backup|Barman cloud restore exception/ },
    ],
  },
};
