import { EventBridgeBus } from '../../shared/platform/aws/eventbridge.ts';
import { fromQueue, runtime } from '../../shared/platform/aws/lambda.ts';
import { busName } from '../../shared/platform/aws/names.ts';
import { classifyHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));

export const handler = fromQueue(classifyHandler({ store, bus }, config), { config, logger });
