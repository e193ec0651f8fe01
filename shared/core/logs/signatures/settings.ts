// What the database was told to do and cannot.
import { anyOf, SETTING_UP, type Signature } from './signature.ts';

const REFUSED = 'has a setting that PostgreSQL refuses';

export const settings: Signature[] = [
  {
    cause: 'InvalidConfiguration',
    pattern:
      /(?:recovery aborted|hot standby is not possible) because of insufficient parameter settings|is a lower setting than on the (?:master|primary)/,
    meaning: 'has a limit set lower than on the server that wrote its WAL',
    advice: 'Raise the parameter to at least the value that the primary, or the source of the backup, has.',
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /FATAL: could not load \S{0,200}pg_(?:hba|ident)\.conf/,
    meaning: 'has a client authentication rule that PostgreSQL refuses',
    advice: 'Correct or remove the pg_hba or pg_ident rule.',
  },
  {
    cause: 'InvalidConfiguration',
    pattern: anyOf(
      /(?:unrecognized|invalid) configuration parameter|invalid value for parameter|outside the valid range for parameter/,
      /parameter "[\w.]{1,80}" requires an? \w{1,10} value|syntax error in file|multiple recovery targets specified/,
      /must be less than "?max_connections|_wal_size"? must be at least twice|FATAL: too many server processes configured/,
      /WAL streaming \(.{1,30}\) requires "?wal_level|WAL (?:archival cannot be enabled|cannot be summarized) when/,
      /replication slot "\w{1,64}" exists, but "?wal_level|too many replication slots active before shutdown/,
      /invalid list syntax in parameter|FATAL: (?:parameter "[\w.]{1,80}" cannot be changed|invalid connection (?:string|option))/,
      /FATAL: (?:could not set (?:\w{7} )?SSL protocol|could not set (?:the |group names).{0,30}(?:cipher|specified)|ECDH: unrecognized)/,
      /huge pages not supported|must specify "?restore_command/,
    ),
    // What a client asked for when it connected, or in a statement.
    unless: /SQLSTATE|^WARNING: |^(?:psycopg|psql|pg_restore|pg_dump)/,
    meaning: REFUSED,
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /configuration file .{1,200} contains errors$/,
    meaning: REFUSED,
  },
  {
    cause: 'InvalidConfiguration',
    pattern:
      /FATAL: could not (?:load (?:server certificate|private key|root certificate)|access private key) file|FATAL: check of private key failed|(?:server certificate|secrets): .{0,100}tls: (?:private key does not match|failed to (?:find|parse))/,
    meaning: 'cannot load its TLS certificate or key',
    advice:
      "Check that the certificate's Secret holds a PEM certificate and the unencrypted key that belongs to it.",
  },
  {
    cause: 'InvalidConfiguration',
    pattern: /could not create (?:semaphores|shared memory segment): (?:No space left|Invalid argument)/,
    meaning: "asks for more semaphores or shared memory than its node's kernel allows",
    advice: "Lower max_connections or shared_buffers, or raise the kernel's limits. The disk is not full.",
  },
  {
    cause: 'InvalidConfiguration',
    pattern:
      /initdb: (?:error: )?(?:invalid (?:locale|value|option|argument)|unrecognized (?:option|locale)|encoding mismatch|argument of|(?:ICU )?locale |could not find suitable encoding|.{1,60} (?:is not a valid server encoding|cannot be specified unless))/,
    meaning: 'has a locale, an encoding or an option that initdb refuses',
    advice: "Correct initdb's options. A locale must exist in the image and agree with the encoding.",
  },
];

export const missingReference: Signature = {
  cause: 'MissingReference',
  pattern:
    /\b(?:[Ss]ecrets?|[Cc]onfig[Mm]aps?|[Oo]bject[Ss]tores?\.barmancloud\.cnpg\.io) "[\w.-]{1,253}" not found|missing key \S{1,253} in(?:side)? secret|missing key inside bind\+search secret/,
  meaning: 'refers to an object, or a key in one, that does not exist',
  advice: "Create it in the database's namespace, or correct the reference.",
};

const NO_EXTENSION = {
  pattern: /extension "[^"]{1,64}" is not available|could not open extension control file/,
  meaning: 'asks for an extension that its image does not have',
  advice: "Correct the extension's name, or use an image that has it.",
};

export const unfinished: Signature[] = [
  { ...missingReference, during: SETTING_UP },
  { ...NO_EXTENSION, cause: 'JobFailed', during: ['create'] },
  { ...NO_EXTENSION, cause: 'ImportFailed', during: ['import'] },
  { ...NO_EXTENSION, cause: 'UpgradeFailed', during: ['upgrade'] },
  {
    cause: 'CrashLoop',
    pattern:
      /FATAL: (?:lock file "[^"]{1,200}" (?:already exists|is empty)|bogus data in lock file|pre-existing shared memory block)/,
    meaning: 'finds a lock that another server holds or left behind',
    advice:
      'Make sure that no other server uses this volume before touching the lock: two would corrupt the data.',
    during: ['run'],
  },
];
