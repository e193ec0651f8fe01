import type { Cause } from '../contracts/diagnosis.ts';
import type { Purpose } from '../operators/model.ts';

/** `archive` asks why archiving or a backup fails, of a log or of an error message. */
export type Doing = Purpose | 'run' | 'archive';

export interface Signature {
  cause: Cause;
  pattern: RegExp;
  /** Completes a sentence that begins with the instance's name. */
  meaning: string;
  /** A fix more specific than the cause's own. It names no operator's field and is safe in every context. */
  advice?: string;
  /** What the container must have been doing for the line to mean this. By default, anything but `archive`. */
  during?: Doing[];
}

const archiveNotEmpty: Signature = {
  cause: 'ArchiveNotEmpty',
  pattern: /Expected empty archive/,
  meaning: 'would archive WAL to a place that already holds some',
  during: ['create', 'restore', 'clone'],
};

const storeFailed: Signature = {
  cause: 'ObjectStoreAccessFailed',
  pattern:
    /An error occurred \((?:40[13]|AccessDenied|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|NoSuchBucket)\)|Unable to locate credentials|Could not connect to the endpoint URL|Can't connect to cloud provider/,
  meaning: 'is refused by the object store or cannot reach it',
  during: ['create', 'restore'],
};

/** Causes come before what they bring about: a full disk also fails a restore. The first row that matches wins. */
export const signatures: Signature[] = [
  { ...archiveNotEmpty, during: ['archive'] },
  { ...storeFailed, during: ['archive'] },
  {
    cause: 'DiskFull',
    pattern:
      /No space left on device(?!.{0,160}s[eh]mget)|Disk quota exceeded|no free disk space for WALs|low-disk space condition|Not enough WAL disk space/i,
    meaning: 'has run out of disk space',
    during: ['create', 'restore', 'clone', 'upgrade', 'run', 'archive'],
  },
  {
    cause: 'OutOfMemory',
    pattern:
      /could not (?:map anonymous shared memory|fork [^:]{1,60}): Cannot allocate memory|(?:FATAL|PANIC): +out of memory/,
    meaning: 'cannot get the memory that it needs',
  },
  {
    cause: 'HugePagesUnavailable',
    pattern: /Bus error|exited with exit code 135|terminated by signal 7\b/,
    meaning:
      'dies of a bus error, as PostgreSQL does when the node has huge pages and the pod may not use them',
    during: ['create'],
  },
  {
    cause: 'ImageIncompatible',
    pattern:
      /database files are incompatible with server|exec format error|error while loading shared libraries|could not look up effective user ID|FATAL: +could not (?:load library|access file "[^"]{1,200}": No such file)/,
    meaning: 'runs an image that does not fit its data, its settings or its node',
  },
  {
    cause: 'VolumePermissionDenied',
    pattern:
      /(?:directory|file|mkdir|open|chmod|stat) .{1,300}: (?:permission denied|operation not permitted|read-only file system)|data directory .{1,200} has (?:wrong ownership|invalid permissions)/i,
    meaning: 'may not write to its volume',
  },
  // These make intact data unreadable, and must not lead anyone to restore a backup.
  {
    cause: 'VolumeMountFailed',
    pattern: /Stale file handle|Transport endpoint is not connected|Input\/output error/i,
    meaning: 'gets errors from its volume',
  },
  {
    cause: 'CrashLoop',
    pattern: /Too many open files/i,
    meaning: 'has run out of file descriptors',
    advice: "Lower max_files_per_process, or raise the node's limit on open files.",
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern:
      /pg_control"(?: for reading)?: (?:No such file|read \d+ of)|could not find the database system$|pg_control file is zero and we don't have|incorrect checksum in control file/,
    meaning: 'cannot read global/pg_control',
    during: ['run'],
  },
  {
    cause: 'TimelineDiverged',
    pattern:
      /is not a child of this server's history|does not contain minimum recovery point|forked off current database system timeline|pg_rewind: (?:error|fatal): (?!could not connect|connection to server)/,
    meaning: "has a history that differs from the primary's",
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern:
      /could not locate (?:a valid|required) checkpoint record|could not find redo location|PANIC: +(?:invalid (?:redo|magic|page)|WAL contains references to invalid pages|replication checkpoint has wrong magic)|control file contains invalid/,
    meaning: 'cannot recover from its last checkpoint',
    during: ['run'],
  },
  {
    cause: 'DataDirectoryDamaged',
    pattern:
      /is not a (?:valid data|database cluster) directory|(?:FATAL|PANIC): +(?:data directory .{1,200} does not exist|could not open directory "pg_[\w/]{1,40}": No such file|required WAL directory .{1,80} does not exist)|stat \S{1,200}\/pgdata: no such file/,
    meaning: 'finds its data directory empty or incomplete',
    during: ['run'],
  },
  {
    cause: 'InvalidConfiguration',
    pattern:
      /unrecognized configuration parameter|invalid value for parameter|outside the valid range for parameter|syntax error in file|FATAL: +could not load \S{0,200}pg_(?:hba|ident)\.conf|because of insufficient parameter settings/,
    meaning: 'has a setting that PostgreSQL refuses',
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /configuration file .{1,200} contains errors$/,
    meaning: 'has a setting that PostgreSQL refuses',
  },
  {
    cause: 'WALUnavailable',
    pattern: /requested WAL segment \w{0,24} ?has already been removed/,
    meaning: 'needs WAL that the primary no longer has',
    during: ['run'],
  },
  archiveNotEmpty,
  storeFailed,
  {
    cause: 'RestoreFailed',
    pattern:
      /no (?:target )?backup found|missing external cluster|presence of first needed WAL|recovery ended before configured recovery target|WAL ends before (?:end of online backup|consistent recovery point)|could not locate required checkpoint record|requested recovery stop point is before/,
    meaning: 'cannot find the backup, or the WAL that it needs to reach its target',
    during: ['create', 'restore'],
  },
  {
    cause: 'NetworkBlocked',
    pattern:
      /"https:\/\/[^/"]{1,200}\/(?:apis?|version)\b[^"]{0,300}": (?:dial tcp|context deadline exceeded|net\/http: (?:TLS handshake timeout|request canceled))/,
    meaning: 'cannot reach the Kubernetes API',
  },
  {
    cause: 'CloneFailed',
    pattern: /pg_basebackup: (?:error|fatal):|source server not available/,
    meaning: 'cannot copy the data from its source',
    during: ['clone'],
  },
];

export function recognise(
  lines: string[],
  during: Doing,
): { signature: Signature; line: string } | undefined {
  for (const signature of signatures) {
    if (!(signature.during?.includes(during) ?? during !== 'archive')) continue;
    const line = lines.findLast((text) => signature.pattern.test(text));
    if (line) return { signature, line };
  }
  return undefined;
}
