import type { ReceiverConfig } from '../config/schema.ts';
import type { Receiver } from './receiver.ts';
import { slack } from './slack.ts';

const types: Record<ReceiverConfig['type'], (config: ReceiverConfig) => Receiver> = { slack };

export function createReceiver(config: ReceiverConfig): Receiver {
  return types[config.type](config);
}
