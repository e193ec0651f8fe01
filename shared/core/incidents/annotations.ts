// Where a database's acknowledgement and silence are written, and what they say.
import type * as z from 'zod';
import { keyNaming, ON_CALL } from '../model/annotations.ts';
import { ackRequest, silenceRequest, type AckRequest, type SilenceRequest } from '../model/on-call.ts';
import type { DatabaseObjects } from '../model/snapshot.ts';
import { operatorNamed } from '../operators/operators.ts';

export interface Requests {
  ack?: AckRequest;
  silence?: SilenceRequest;
  /** As written, which may be no time. */
  silenceUntil?: string;
}

/** An operator whose resource takes no conditions may act on any edit to it, so its Namespace is annotated instead. */
export function annotationsFor(
  operator: string,
  name: string,
): { isOnNamespace: boolean; keys: Record<keyof Requests, string> } {
  if (operatorNamed(operator).holdsConditions) return { isOnNamespace: false, keys: ON_CALL };
  const { ack, silence, silenceUntil } = ON_CALL;
  return {
    isOnNamespace: true,
    keys: {
      ack: keyNaming(ack, name),
      silence: keyNaming(silence, name),
      silenceUntil: keyNaming(silenceUntil, name),
    },
  };
}

function parsed<Value>(schema: z.ZodType<Value>, text: string | undefined): Value | undefined {
  try {
    return text ? schema.parse(JSON.parse(text)) : undefined;
  } catch {
    return undefined;
  }
}

type Annotated = Pick<DatabaseObjects, 'operator' | 'resource' | 'namespaces'>;

/** Undefined if they are on a Namespace that could not be read. A time on the resource counts for any operator. */
export function requestsIn({ operator, resource, namespaces: [namespace] }: Annotated): Requests | undefined {
  const { isOnNamespace, keys } = annotationsFor(operator, resource.metadata.name);
  const holder = isOnNamespace ? namespace : resource;
  if (!holder) return undefined;
  const annotations = holder.metadata.annotations ?? {};
  return {
    ack: parsed(ackRequest, annotations[keys.ack]),
    silence: parsed(silenceRequest, annotations[keys.silence]),
    silenceUntil: annotations[keys.silenceUntil] ?? resource.metadata.annotations?.[ON_CALL.silenceUntil],
  };
}
