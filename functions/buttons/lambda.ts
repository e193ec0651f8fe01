import { deployed } from '../../shared/platform/aws/deployed.ts';
import { EventBridgeBus } from '../../shared/platform/aws/eventbridge.ts';
import { count } from '../../shared/platform/aws/metrics.ts';
import { busName } from '../../shared/platform/aws/names.ts';
import { buttonsHandler } from './handler.ts';

const { config, logger } = deployed();

export const handler = buttonsHandler(config, {
  bus: new EventBridgeBus(busName(config.aws.name)),
  logger,
  onOutcome: (outcome) => count(config.aws.name, 'Clicks', 1, { outcome }),
});
