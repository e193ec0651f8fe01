// One of these is deployed for each site with `access: eks`, unless pgwhy only suggests.
import { connectToEks } from '../../shared/platform/aws/eks.ts';
import { EventBridgeBus } from '../../shared/platform/aws/eventbridge.ts';
import { environment, fromQueue, runtime } from '../../shared/platform/aws/lambda.ts';
import { busName } from '../../shared/platform/aws/names.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { exclusively } from '../../shared/platform/store/lease.ts';
import { remediateHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));
const kube = new KubeClient(await connectToEks(environment('EKS_CLUSTER')), config.api);

export const handler = fromQueue(
  remediateHandler({ store, bus, kube, settings: config, logger, dryRun: false }, exclusively(store)),
  { config, logger },
);
