// One of these is deployed for each site with `access: eks`.
import { connectToEks } from '../../shared/platform/aws/eks.ts';
import { EventBridgeBus } from '../../shared/platform/aws/eventbridge.ts';
import { environment, fromQueue, runtime } from '../../shared/platform/aws/lambda.ts';
import { busName } from '../../shared/platform/aws/names.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { exclusively } from '../../shared/platform/store/lease.ts';
import { conditionsHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));
const kube = new KubeClient(await connectToEks(environment('EKS_CLUSTER')), config.api);

export const handler = fromQueue(
  conditionsHandler({ store, bus, kube, logger, dryRun: false }, exclusively(store)),
  { config, logger },
);
