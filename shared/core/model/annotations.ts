// The annotations by which users tell pgwhy what to do.

/** What `ack`, `silence` and `unsilence` write. The first two hold JSON. */
export const ON_CALL = {
  ack: 'pgwhy.io/ack',
  silence: 'pgwhy.io/silence',
  silenceUntil: 'pgwhy.io/silence-until',
};

/** A Namespace's key for one of its databases: `pgwhy.io/ack` becomes `ack.pgwhy.io/NAME`. */
export function keyNaming(key: string, database: string): string {
  return `${key.replace('pgwhy.io/', '')}.pgwhy.io/${database}`;
}

export const THRESHOLDS_ANNOTATION = 'pgwhy.io/thresholds';

/** What a user can tell pgwhy, on a database or on its Namespace. */
export const INSTRUCTIONS = ['pgwhy.io/ignore', ...Object.values(ON_CALL), THRESHOLDS_ANNOTATION];

export const CHANNEL_ANNOTATION = 'pgwhy.io/slack-channel';
