// What the node, the volume or the image denies. These make intact data unreadable, so they come before damage.
import { OFF_THE_VOLUME } from './runtime.ts';
import { anyOf, type Signature } from './signature.ts';

export const diskFull: Signature = {
  cause: 'DiskFull',
  pattern:
    /No space left on device|Disk quota exceeded|no free disk space for WALs|low[- ](?:WAL )?disk space|Not enough WAL disk space|wrote only \d{1,9} of \d{1,9} bytes|SQLSTATE 53100/i,
  // The kernel uses the same error for other things that run out.
  unless: /semaphores|shared memory segment|inotify|An error occurred \(|checking .{0,30}disk space/,
  meaning: 'has run out of disk space',
};

const HUGE_PAGE = 2 ** 21;
const HUGE_PAGES_ADVICE = 'Give the pod enough huge pages for shared_buffers, or set huge_pages to off.';

export const BUS_ERROR = {
  cause: 'HugePagesUnavailable',
  meaning:
    'dies of a bus error, as PostgreSQL does when the node has huge pages and the pod may not use them',
  advice: HUGE_PAGES_ADVICE,
} as const;

export const WRONG_PROCESSOR = {
  cause: 'ImageIncompatible',
  meaning: "runs an image that was not built for its node's processor",
  advice: "Use an image for the node's architecture, or keep the pod on nodes that the image supports.",
} as const;

/** An error that the other end of a copy sent is about the other end's volume. */
const FROM_THE_SOURCE = /^pg_(?:basebackup|rewind|dump): .{1,200} ERROR: /;

export const host: Signature[] = [
  diskFull,
  {
    cause: 'HugePagesUnavailable',
    pattern: /could not map anonymous shared memory: Cannot allocate memory \(\d{1,20} bytes\)/,
    // The words are those for ordinary memory, but from version 14 a request for huge pages shows as whole ones.
    unless: { test: (line) => Number(/\((\d{1,20}) bytes\)/.exec(line)?.[1]) % HUGE_PAGE !== 0 },
    meaning: 'cannot get the huge pages that it asks for',
    advice: HUGE_PAGES_ADVICE,
  },
  {
    cause: 'OutOfMemory',
    pattern: /could not (?:map anonymous shared memory|create shared memory segment): Cannot allocate memory/,
    meaning: 'cannot get the shared memory that it asks for',
    advice: 'Lower shared_buffers. If huge_pages is on, give the pod enough huge pages or set it to try.',
  },
  {
    cause: 'OutOfMemory',
    pattern: /could not resize shared memory segment .{1,100}: No space left on device/,
    meaning: 'has filled its shared memory volume, /dev/shm',
    advice: 'Give /dev/shm more room, or lower work_mem and the number of parallel workers.',
  },
  {
    cause: 'OutOfMemory',
    pattern:
      /could not fork [^:]{1,60}: Cannot allocate memory|(?:FATAL|PANIC|error|fatal): (?:runtime: )?out of memory|^MemoryError\b|container init was OOM-killed|\(possibly OOM-killed\)|\[Errno 12\]/,
    meaning: 'cannot get the memory that it needs',
  },
  { ...BUS_ERROR, pattern: /[Bb]us error/ },
  { ...BUS_ERROR, pattern: /exited with exit code 135\b|terminated by signal 7\b/ },
  {
    cause: 'ImageIncompatible',
    pattern:
      /database files are incompatible with server|data directory was initialized by PostgreSQL version|cannot be used to downgrade|can only upgrade (?:to|from) PostgreSQL version/,
    meaning: 'runs a PostgreSQL version or build that does not fit its data',
    advice: 'Go back to an image of the version that wrote the data. A new major version needs an upgrade.',
  },
  {
    ...WRONG_PROCESSOR,
    pattern:
      /[Ee]xec format error|[Ii]llegal instruction|CPU does not support x86-64|exited with exit code 132\b/,
  },
  {
    cause: 'ImageIncompatible',
    pattern: /could not look up (?:effective|local) user ID|user: unknown userid|getpwuid\(\): uid not found/,
    meaning: 'runs as a user that its image does not know',
    advice: "Run the pod with the user and group IDs of the image's postgres user.",
  },
  {
    cause: 'ImageIncompatible',
    pattern: anyOf(
      /FATAL: (?:could not load library|incompatible library|could not access file "[^"]{1,200}": No such file)/,
      /error while loading shared libraries|symbol lookup error|version .GLIBC\w{0,2}_[\d.]{1,10}' not found/,
      /references loadable libraries that are missing/,
    ),
    meaning: 'needs a library that its image lacks or cannot load',
    advice: 'Use an image that has the library, built for this major version, or stop preloading it.',
  },
  {
    cause: 'ImageIncompatible',
    pattern: anyOf(
      /"(?:postgres|initdb|pg_\w{1,20}|barman-cloud-[a-z-]{1,30})": executable file not found/,
      /fork\/exec \S{1,200}\/(?:postgres|initdb|pg_\w{1,20}): no such file/,
      /No such file or directory: '\/usr\/lib\/postgresql\/[\d.]{1,4}\/bin\//,
      /program "postgres" (?:is needed by|was found by)|database locale is incompatible with operating system/,
    ),
    meaning: 'runs an image that lacks a program or a locale that it needs',
  },
  {
    cause: 'VolumeMountFailed',
    pattern:
      /Stale (?:NFS )?file handle|Transport endpoint is not connected|Input\/output error|Structure needs cleaning/i,
    unless: anyOf(FROM_THE_SOURCE, /socket|client|connection/),
    meaning: 'gets errors from its volume',
  },
  {
    cause: 'VolumePermissionDenied',
    pattern:
      /data directory .{1,200} has (?:wrong ownership|invalid permissions|group or world access)|private key file .{1,200} (?:has group or world access|must be owned by)/,
    meaning: 'finds its files with an owner or a mode that PostgreSQL refuses',
    advice:
      'The data directory must belong to the user that PostgreSQL runs as, with mode 0700 or 0750, and a private key must be closed to others.',
  },
  {
    cause: 'VolumePermissionDenied',
    pattern:
      /(?:directory|file|mkdir|mkdirat|open|openat|chmod|chown|stat|rename|remove|unlinkat|symlink|permissions of) .{1,300}: (?:permission denied|operation not permitted|read-only file system)|\[Errno (?:1|13|30)\] [\w -]{1,30}: '\//i,
    unless: anyOf(
      FROM_THE_SOURCE,
      OFF_THE_VOLUME,
      /^(?:LOG|WARNING): .{1,200}lost\+found|fork\/exec|\/proc\/|\/sys\//,
    ),
    meaning: 'may not write to its volume',
  },
];

export const killed: Signature = {
  cause: 'OutOfMemory',
  pattern: /terminated by signal 9\b|exited with exit code 137\b|: signal: killed$/,
  // The manager itself kills what outlasts a shutdown or a probe.
  unless: /pg_isready|pg_ctl|context (?:canceled|deadline)|archive command/,
  meaning: 'has had a process killed, as the kernel does when memory runs out',
  circumstantial: true,
};
