// One of these is deployed for each receiver that is not a tracker.
import { receiverLambda } from '../../shared/notify/lambda.ts';
import { isTicket } from '../../shared/platform/config/receivers.ts';
import { createNotifyReceiver } from '../../shared/notify/receivers/registry.ts';
import { notifyHandler } from './handler.ts';

export const handler = receiverLambda(notifyHandler, (settings, options) =>
  isTicket(settings) ? undefined : createNotifyReceiver(settings, options),
);
