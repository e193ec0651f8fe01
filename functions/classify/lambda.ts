import { EventBridgeBus } from '../../shared/aws/eventbridge.ts';
import { fromQueue, runtime } from '../../shared/aws/lambda.ts';
import { busName } from '../../shared/aws/names.ts';
import { classifyHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));

export const handler = fromQueue(classifyHandler({ store, bus }, config), { config, logger });
