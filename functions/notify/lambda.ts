// One of these is deployed for each receiver that is not a tracker.
import { receiverLambda } from '../../shared/aws/courier.ts';
import { isTicket } from '../../shared/config/receivers.ts';
import { createNotifier } from '../../shared/receivers/registry.ts';
import { notifyHandler } from './handler.ts';

export const handler = receiverLambda(notifyHandler, (settings, options) =>
  isTicket(settings) ? undefined : createNotifier(settings, options),
);
