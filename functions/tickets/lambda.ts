// One of these is deployed for each tracker.
import { receiverLambda } from '../../shared/aws/courier.ts';
import { isTicket } from '../../shared/config/receivers.ts';
import { createTicketer } from '../../shared/receivers/tickets/registry.ts';
import { ticketsHandler } from './handler.ts';

export const handler = receiverLambda(ticketsHandler, (settings, options) =>
  isTicket(settings) ? createTicketer(settings, options) : undefined,
);
