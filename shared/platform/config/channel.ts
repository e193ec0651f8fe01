import type { ReceiverConfig } from './receivers.ts';

/** Only a Slack receiver with a token has one, and can post to others. */
export function ownChannel(config: ReceiverConfig | undefined): string | undefined {
  return config?.type === 'slack' ? config.channel : undefined;
}
