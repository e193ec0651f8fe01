import middy, { type MiddlewareObj } from '@middy/core';
import { parseOrThrow } from '../../core/model/parse.ts';
import { busEvent, siteOf } from '../../core/model/events.ts';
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
  const schema = busEvent.refine(
    (event) => isSubscribed(name, event),
    'this function does not take such events',
  );
  return {
    before(request) {
      request.event = parseOrThrow(schema, request.event, `An event for ${name}`);
    },
  };
}
