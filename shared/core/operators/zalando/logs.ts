// The Spilo image: its entry point, runit, which keeps Patroni running, and the scripts that restore a clone or take a dump.
import type { ProgramLogs } from '../../logs/dialect.ts';
import { RESTORE_STEP } from '../../logs/signatures/data.ts';
import { anyOf, type Signature } from '../../logs/signatures/signature.ts';

const dump: Pick<Signature, 'cause' | 'during'> = { cause: 'BackupFailed', during: ['archive'] };

/** The logical backup's script. pg_dumpall ends by saying only that pg_dump failed. */
const dumping: Signature[] = [
  {
    ...dump,
    pattern: /^pg_dump(?:all)?: .{0,100}due to conflict with recovery/,
    meaning: "was cancelled on a replica, to make way for the leader's changes",
  },
  {
    ...dump,
    pattern:
      /^pg_dump(?:all)?: .{0,40}server version mismatch|\/bin\/(?:pg_dumpall|psql): No such file or directory/,
    meaning: "has no pg_dumpall for the database's major version",
    advice: "Set logical_backup_docker_image in the operator's configuration to a release that has it.",
  },
  {
    ...dump,
    pattern:
      /^pg_dump(?:all)?: (?:error: |detail: )?(?:Error message from server|query failed|connection to |could not connect)/,
    meaning: 'could not read the database',
  },
  {
    cause: 'ObjectStoreAccessFailed',
    during: ['archive'],
    pattern: /^upload failed: |^Invalid bucket name/,
    meaning: 'could not upload the dump',
  },
];

export const spiloLogs: ProgramLogs = {
  signatures: {
    setup: [
      {
        cause: 'RuntimeDenied',
        // Its other services, such as cron, fail under any user but root, and nothing depends on them.
        pattern: anyOf(
          /runsv \S{0,60}patroni: fatal: unable to .{1,100}: (?:access denied|permission denied|read-only file system)/,
          /runsvdir \S{1,60}: (?:fatal|warning): unable to .{1,100}: (?:access denied|read-only file system)/,
          /chpst: fatal: unable to set(?:groups|gid|uid): permission denied/,
        ),
        meaning: 'may not run Patroni as the user that its pod has',
      },
      {
        cause: 'RuntimeDenied',
        pattern: /^failed to decompress spilo image/,
        meaning: 'cannot unpack its compressed image, which takes root and a writable root file system',
        advice: 'Use an image that is not compressed.',
      },
      {
        cause: 'InvalidConfiguration',
        pattern: /^yaml\.\w{1,20}\.\w{1,20}Error: |_CONFIGURATION should contain a dict/,
        meaning: "cannot write Patroni's configuration",
        advice:
          "Look for a quote or a colon in the values of the pod's variables and passwords, which go into YAML as they are.",
      },
      {
        cause: 'UpgradeFailed',
        pattern: /Exception: Failed to (?:upgrade cluster from|start the cluster with new postgres)/,
        meaning: 'cannot upgrade its clone to the major version that it asks for',
        advice: "Clone with the source's major version, and upgrade afterwards.",
      },
    ],
    failedStep: [
      ...dumping,
      {
        ...RESTORE_STEP,
        pattern: anyOf(
          /Clone failed|Point-in-time recovery failed|backup-fetch exited with exit code|Failed to find clone envdir/,
          /recovery target time must contain a timezone|Failed to start the cluster with old postgres/,
        ),
      },
    ],
  },
};
