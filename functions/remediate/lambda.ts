// One of these is deployed for each site with `access: eks`, unless pgwhy only suggests.
import { connectToEks } from '../../shared/aws/eks.ts';
import { EventBridgeBus } from '../../shared/aws/eventbridge.ts';
import { environment, fromQueue, runtime } from '../../shared/aws/lambda.ts';
import { busName } from '../../shared/aws/names.ts';
import { KubeClient } from '../../shared/kube/client.ts';
import { exclusively } from '../../shared/store/lease.ts';
import { remediateHandler } from './handler.ts';

const { config, store, logger } = runtime();
const bus = new EventBridgeBus(busName(config.aws.name));
const kube = new KubeClient(await connectToEks(environment('EKS_CLUSTER')), config.api);

export const handler = fromQueue(
  remediateHandler({ store, bus, kube, settings: config, logger, dryRun: false }, exclusively(store)),
  { config, logger },
);
