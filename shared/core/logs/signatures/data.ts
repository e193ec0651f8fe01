// What is wrong with an instance's copy of the data.
import { anyOf, type Signature } from './signature.ts';

const NO_RESET =
  'Do not run pg_resetwal or remove backup_label: the server may start, but with corrupt data.';

export const FORKED = anyOf(
  /is not a child of (?:this server's history|database system timeline)|does not contain minimum recovery point/,
  /forked off current database system timeline|is not in this server's history|is ahead of the WAL flush position/,
  /highest timeline \d{1,10} of the primary is behind|(?:PANIC|FATAL): unexpected (?:previous )?timeline ID/,
);
export const OTHER_SYSTEM =
  /database system identifier differs between|source and target clusters are from different systems/;
export const REWOUND = /^pg_rewind: (?:Done!|no rewind required)/;
export const REWIND_ERROR = /pg_rewind: (?:error|fatal): /;
export const REWIND_FAILED =
  /Failed to execute pg_rewind|executing pg_rewind|Failed to rewind from healthy (?:primary|master)/;
const NO_CHECKPOINT = /could not locate (?:a valid|required) checkpoint record|could not find redo location/;
const WAL_ENDS = /WAL ends before (?:end of online backup|consistent recovery point)/;

export const data: Signature[] = [
  {
    cause: 'DataDirectoryDamaged',
    pattern: anyOf(
      /pg_control"(?: for reading)?: (?:No such file|read \d{1,5} of)|pg_control: no such file/,
      /could not find the database system$|pg_control file is zero and we don't have/,
      /incorrect checksum in control file|control file contains invalid|invalid WAL segment size in control file/,
    ),
    meaning: 'cannot read global/pg_control',
    advice: NO_RESET,
    during: ['run'],
  },
  {
    cause: 'TimelineDiverged',
    pattern: OTHER_SYSTEM,
    meaning: 'holds a different database from the one on the primary',
    advice: 'Find out which of the two holds the data that you want before replacing either.',
    during: ['run'],
  },
  {
    cause: 'TimelineDiverged',
    pattern: REWIND_ERROR,
    unless: /could not connect|connection to server|server closed the connection|must not be in recovery/,
    meaning: "has a history that differs from the primary's, and pg_rewind cannot mend it",
    during: ['run'],
  },
  {
    cause: 'TimelineDiverged',
    pattern: FORKED,
    meaning: "has a history that differs from the primary's",
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern: NO_CHECKPOINT,
    meaning: 'cannot recover from its last checkpoint',
    advice: NO_RESET,
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern: anyOf(
      /(?:PANIC|FATAL): (?:invalid (?:redo|magic|page|next transaction|data in file)|WAL contains references to invalid pages)/,
      /(?:PANIC|FATAL): (?:could not access status of transaction|backup_label contains data inconsistent)/,
      /(?:PANIC|FATAL): (?:replication (?:checkpoint|slot file)|relation mapping file) .{0,120}(?:wrong magic|corrupted|invalid data|incorrect checksum)/,
      /(?:PANIC|FATAL): could not read blocks? [\d.]{1,24} in file "[^"]{1,100}": read only \d/,
      /PANIC: (?:could not open critical system index|corrupted (?:page pointers|line pointer|item lengths))|FATAL: corrupted two-phase state/,
      /PANIC: (?:invalid (?:lp|max offset number)|failed to add (?:tuple|new item))|(?:PANIC|FATAL): xlog flush request \S{1,20} is not satisfied/,
      /PANIC: (?:checksum mismatch for replication slot|could not read file "pg_(?:logical|replslot)\/.{1,100}: read \d)/,
    ),
    meaning: 'finds damaged files in its data directory',
    advice: NO_RESET,
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern: anyOf(
      /is not a (?:valid data|database cluster) directory|but system ID is invalid/,
      /(?:FATAL|PANIC): (?:data|required WAL) directory .{1,200} does not exist/,
      /(?:FATAL|PANIC): could not open (?:directory "pg_[\w/]{1,40}|file "global\/pg_filenode\.map)": No such file/,
      /\/(?:pgdata|PG_VERSION): no such file|could not access directory "[^"]{1,200}": No such file/,
    ),
    meaning: 'finds its data directory empty or incomplete',
    advice: 'Check first that the right volume is mounted: the data may be intact on another.',
    during: ['run'],
  },
];

export const missingWal: Signature[] = [
  {
    cause: 'WALUnavailable',
    pattern:
      /requested WAL segment \S{0,40} ?has already been removed|could not start WAL streaming: .{0,20}(?:can no longer (?:access|get changes from)|cannot read from) replication slot/,
    unless: /^pg_(?:basebackup|receivewal):/,
    meaning: 'needs WAL that the primary no longer has',
    during: ['run'],
  },
  {
    cause: 'WALUnavailable',
    pattern: anyOf(WAL_ENDS, /WAL was generated with "?wal_level=minimal"?, cannot continue/),
    meaning: 'lacks WAL that it needs to become consistent',
    advice: NO_RESET,
    during: ['run'],
  },
];

export const failedRestore: Signature[] = [
  {
    cause: 'RestoreFailed',
    pattern: anyOf(
      /no (?:target )?backup found|Could not find any backups|Cannot find any candidate backup/,
      /Backup \S{1,100} for server \S{1,100} does not exist|Unknown backup '|no backup found with ID/,
    ),
    meaning: 'finds no backup to restore',
    during: ['create', 'restore', 'clone', 'run'],
  },
  {
    cause: 'RestoreFailed',
    pattern: /recovery ended before configured recovery target/,
    meaning: 'runs out of WAL before it reaches its recovery target',
    advice:
      'Choose a target no later than the last archived commit. A time is reached only by a commit that follows it.',
  },
  {
    cause: 'RestoreFailed',
    pattern: /requested recovery stop point is before consistent/,
    meaning: 'has a recovery target that lies before the end of its backup',
    advice: 'Choose a later target or an earlier backup.',
  },
  {
    cause: 'RestoreFailed',
    pattern: anyOf(FORKED, /recovery target timeline \d{1,10} does not exist/),
    meaning: 'is asked to recover along a timeline that its backup does not lead to',
    advice:
      "Name the backup's own timeline as the target, or choose a backup from the timeline that you want.",
    during: ['create', 'restore'],
  },
  {
    cause: 'RestoreFailed',
    pattern: /WAL file is from different database system|archive file "\w{1,40}" has wrong size/,
    meaning: "finds WAL in the archive that is cut short, or is another database's",
    advice:
      'Restore from an archive that only one database has written to, or choose a target before that file.',
    during: ['create', 'restore'],
  },
  {
    cause: 'RestoreFailed',
    pattern: /while parsing recovery target/,
    meaning: 'has a recovery target that cannot be read',
    advice: 'Write a time as 2026-01-31 12:00:00+00, and an LSN as 0/3000000.',
    during: ['create', 'restore'],
  },
  {
    cause: 'RestoreFailed',
    pattern: anyOf(NO_CHECKPOINT, WAL_ENDS, /presence of first needed WAL/),
    meaning: 'cannot get the WAL that makes its backup consistent',
    advice: 'Check that the archive holds the WAL written during the backup, or choose another backup.',
    during: ['create', 'restore'],
  },
  {
    cause: 'RestoreFailed',
    pattern:
      /missing external cluster|missing barman object store configuration|recovery source not specified|No backups found/,
    meaning: 'has no usable source to restore from',
    during: ['restore'],
  },
];

export const failedCopy: Signature = {
  cause: 'CloneFailed',
  pattern: /pg_basebackup: (?:error|fatal):|source server not available|^DB not available, will retry/,
  // That is the wait for its own server, which is starting.
  unless: /^DB not available.{0,400}\.s\.PGSQL\./,
  meaning: 'cannot copy the data from its source',
};

/** For a program's account of a step that failed, when the step's own words are unknown or missing. */
export const CLONE_STEP = { cause: 'CloneFailed', meaning: failedCopy.meaning, vague: true } as const;
export const RESTORE_STEP = {
  cause: 'RestoreFailed',
  meaning: 'cannot restore its backup',
  vague: true,
} as const;

export const failedSteps: Signature[] = [
  {
    cause: 'TimelineDiverged',
    pattern: REWIND_FAILED,
    meaning: 'cannot rejoin the primary, because pg_rewind fails',
    during: ['run'],
    circumstantial: true,
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern: /pg_controldata.{0,100}: exit status 1$|[Cc]alculated CRC checksum does not match/,
    meaning: 'cannot read global/pg_control',
    advice: NO_RESET,
    during: ['run'],
    circumstantial: true,
  },
];
