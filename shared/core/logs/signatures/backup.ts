// Why a base backup fails, where the object store is not to blame.
import type { Signature } from './signature.ts';

const troubles: Pick<Signature, 'pattern' | 'meaning' | 'advice'>[] = [
  {
    pattern: /standby was promoted during online backup/,
    meaning: 'was promoted while it took the backup',
  },
  {
    pattern: /(?:[Bb]arman|[Bb]ackup).{0,200}signal: killed/,
    meaning: 'had its backup process killed, as the kernel does when memory runs out',
    advice: 'Raise the memory limit of the container that takes the backup, or upload with fewer jobs.',
  },
  {
    pattern: /Cannot connect to postgres: |Postgres version not supported/,
    meaning: 'has a backup tool that cannot work with its server',
    advice: "See that PostgreSQL is up on that instance, and that the backup tool's version supports it.",
  },
  {
    pattern:
      /Barman cloud backup (?:\w{1,10} )?exception: |^ERROR: Backup (?:upload )?failed |^ERROR: Upload error: /,
    meaning: 'got an error from its backup tool',
  },
];

/** The smaller PostgreSQL images come without barman. */
export const missingTool: Signature = {
  cause: 'ImageIncompatible',
  pattern:
    /"barman-cloud-[a-z-]{1,30}": executable file not found|Missing required python module|No module named '(?:barman|boto|azure|google|snappy|cramjam|zstandard|lz4)/,
  meaning: 'runs an image that lacks the backup tool, or a module that the tool needs',
  advice: 'Use an image that has barman-cloud, with the modules for this store and this compression.',
};

export const failedBackup = troubles.map((trouble): Signature => ({
  cause: 'BackupFailed',
  during: ['backup'],
  ...trouble,
}));
