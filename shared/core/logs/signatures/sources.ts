// Copying from another server, and upgrading. A driver adds the SQLSTATE, and libpq's programs give only the words.
import { anyOf, type Signature } from './signature.ts';

type Trouble = Pick<Signature, 'pattern' | 'meaning' | 'advice'>;

const troubles: Trouble[] = [
  {
    pattern: /SQLSTATE 28P01|password authentication failed|no password supplied/,
    meaning: 'has a password that its source rejects',
    advice: "Put the source's password for that user into the Secret that the connection names.",
  },
  {
    pattern:
      /SQLSTATE 28000|no pg_hba\.conf entry|pg_hba\.conf rejects|role "[^"]{1,64}" (?:does not exist|is not permitted)/,
    meaning: 'is not let in by its source',
    advice:
      'On the source, create the role with LOGIN, and add a pg_hba rule that admits it from these pods.',
  },
  {
    pattern: /SQLSTATE 3D000|database "[^"]{1,64}" does not exist/,
    meaning: 'asks its source for a database that is not there',
    advice: "Correct the database's name, both in the connection and in the list of what to copy.",
  },
  {
    pattern: /SQLSTATE 42501|permission denied (?:for|to) |must be superuser or replication role/,
    meaning: 'lacks a privilege on its source',
    advice:
      'On the source, grant the user REPLICATION for a physical copy, or pg_read_all_data for an import.',
  },
  {
    pattern: /SQLSTATE 53300|exceeds "?max_wal_senders|too many (?:clients|connections)/,
    meaning: 'finds no free connection on its source',
    advice: 'Raise max_wal_senders or max_connections on the source, or end connections that are not needed.',
  },
  {
    pattern: /server version mismatch|incompatible server version/,
    meaning: "runs a major version that cannot copy its source's",
    advice: "Use an image of the source's major version. Only an import may use a newer one.",
  },
  {
    pattern:
      /x509: |certificate verify failed|does not match host name|server refused TLS|does not support SSL/,
    meaning: 'cannot set up TLS with its source',
    advice:
      "Give the connection the source's CA, a host name that its certificate has, and an sslmode that it offers.",
  },
  {
    pattern:
      /no such host|could not translate host name|[Cc]onnection (?:refused|timed out)|i\/o timeout|timeout expired|[Nn]o route to host/,
    meaning: 'cannot reach its source',
    advice:
      "Correct the source's host and port, and let these pods through its network policies and firewalls.",
  },
];

const CLIENT =
  /pg_(?:basebackup|dump): error: |source server not available|^DB not available|logical import: /;

/** These are about the pod's own server. */
const OF_THE_COPY = /\.s\.PGSQL\.|while importing|pg_restore|post-import/;

export const sourceTroubles = troubles.flatMap((trouble): Signature[] => {
  const pattern = new RegExp(`(?:${CLIENT.source}).{0,500}(?:${trouble.pattern.source})`);
  const row = { ...trouble, pattern, unless: OF_THE_COPY };
  return [
    { ...row, cause: 'ImportFailed', during: ['import'] },
    { ...row, cause: 'CloneFailed', during: ['clone'] },
    // An agent that makes its own replica may be between two attempts.
    { ...row, cause: 'CloneFailed', during: ['run'], beside: /^pg_basebackup: error: / },
  ];
});

export const IMPORT_STEP = { cause: 'ImportFailed', meaning: 'cannot import from its source' } as const;

export const failedImport: Signature[] = [
  {
    cause: 'ImportFailed',
    pattern: /^pg_restore: error: .{0,100}role "[^"]{1,64}" does not exist/,
    meaning: 'imports objects that name a role which it does not have',
    advice: 'Import that role too, or create it in the SQL that runs after initdb.',
    during: ['import'],
  },
  {
    cause: 'ImportFailed',
    pattern: /^pg_dump: .{0,300}(?:conflict with recovery|(?:statement|transaction) timeout)/,
    meaning: 'has its dump cancelled by its source',
    advice: "Import from the source's primary, as a user whose statement_timeout is 0.",
    during: ['import'],
  },
];

export const failedUpgrade: Signature[] = [
  {
    cause: 'UpgradeFailed',
    pattern: /data checksums but the new one|checksum versions do not match/,
    meaning: 'cannot be upgraded, because the old and the new data directory differ in data checksums',
    advice: 'Before the next attempt, set data checksums for initdb as the old data directory has them.',
    during: ['upgrade'],
  },
  {
    cause: 'UpgradeFailed',
    pattern: /cluster was not shut down cleanly|cluster was shut down while in recovery/,
    meaning: 'cannot be upgraded, because its data is not that of a primary that stopped cleanly',
    advice: 'Before the next attempt, let the old version start and serve, and stop its clients.',
    during: ['upgrade'],
  },
  {
    cause: 'UpgradeFailed',
    pattern: anyOf(
      /Your installation contains (?!extensions that should|hash indexes|large objects|relations that might)/,
      /old and new .{1,80}do not match|for database .{1,80} do not match|cluster contains (?:prepared|roles starting)/,
      /non-template0 databases must allow connections|template0 must not allow connections|is not the install user/,
    ),
    meaning: "does not pass pg_upgrade's checks",
    advice: 'Before the next attempt, mend what the check names while the old version runs.',
    during: ['upgrade'],
  },
];
