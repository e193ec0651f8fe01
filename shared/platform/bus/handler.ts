import middy, { type MiddlewareObj } from '@middy/core';
import * as z from 'zod';
import { parseOrThrow } from '../../core/model/parse.ts';
import { busEvent, siteOf, type BusEvent } from '../../core/model/events.ts';
import { isSubscribed, type EventFor, type FunctionName } from './subscriptions.ts';

/** A function's entry point. Whatever it is given is checked before the function sees it. */
export type Handler = (event: unknown) => Promise<void>;

export function createHandler<Name extends FunctionName>(
  name: Name,
  handle: (event: EventFor<Name>, site: string) => Promise<void>,
): Handler {
  const handler = middy()
    .use(validate(name))
    .handler((event) => handle(event as EventFor<Name>, siteOf(event as EventFor<Name>)));
  return async (event) => {
    await handler(event, {} as never);
  };
}

function validate(name: FunctionName): MiddlewareObj {
  // A step of its own, so that the functions of one process share one compiled `busEvent`.
  const subscribed = z.custom<BusEvent>(
    (event) => isSubscribed(name, event as BusEvent),
    'this function does not take such events',
  );
  const what = `An event for ${name}`;
  return {
    before(request) {
      request.event = parseOrThrow(subscribed, parseOrThrow(busEvent, request.event, what), what);
    },
  };
}
