import { NodeHttpHandler } from '@smithy/node-http-handler';
import { UserError } from '../../core/model/errors.ts';
import { agentFor } from '../net/agents.ts';
import { messageOf } from '../../core/text/plain.ts';
import { SECOND } from '../../core/text/time.ts';

type Handle = NodeHttpHandler['handle'];

/** Settings for any SDK client. Credentials come from the default chain. */
export function clientSettings(timeout = 10 * SECOND): { requestHandler: { handle: Handle } } {
  const handlers = new Map<string, NodeHttpHandler>();
  // The client lends its handler to STS and others, and NO_PROXY may treat each host differently.
  const handle: Handle = (request, options) => {
    const origin = `${request.protocol}//${request.hostname}${request.port ? `:${request.port}` : ''}`;
    let handler = handlers.get(origin);
    if (!handler) {
      const agent = agentFor(origin);
      handler = new NodeHttpHandler({
        [origin.startsWith('https:') ? 'httpsAgent' : 'httpAgent']: agent,
        connectionTimeout: 5 * SECOND,
        requestTimeout: timeout,
        // Without this, a time-out only logs a warning.
        throwOnRequestTimeout: true,
      });
      handlers.set(origin, handler);
    }
    return handler.handle(request, options);
  };
  return { requestHandler: { handle } };
}

/** A call to AWS failed. `isTransient` is true for an outage or throttling, and false for a refusal. */
export class AwsError extends UserError {
  readonly code: string;
  readonly isTransient: boolean;

  constructor(step: string, cause: unknown) {
    const { name = '', $metadata } = cause as { name?: string; $metadata?: { httpStatusCode?: number } };
    const hint = /Region is missing/.test(messageOf(cause)) ? '; set aws.region or AWS_REGION' : '';
    super(`cannot ${step}: ${messageOf(cause)}${hint}`, { cause });
    this.code = name;
    const status = $metadata?.httpStatusCode;
    this.isTransient = status
      ? status >= 500 || /Throttl/.test(name)
      : !hint && name !== 'CredentialsProviderError';
  }
}

export async function attempt<Result>(step: string, call: Promise<Result>): Promise<Result> {
  return call.catch((error: unknown) => {
    throw new AwsError(step, error);
  });
}
