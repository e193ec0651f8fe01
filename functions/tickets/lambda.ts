// One of these is deployed for each tracker.
import { receiverLambda } from '../../shared/notify/lambda.ts';
import { isTicket } from '../../shared/platform/config/receivers.ts';
import { createTicketReceiver } from '../../shared/notify/receivers/tickets/registry.ts';
import { ticketsHandler } from './handler.ts';

export const handler = receiverLambda(ticketsHandler, (settings, options) =>
  isTicket(settings) ? createTicketReceiver(settings, options) : undefined,
);
