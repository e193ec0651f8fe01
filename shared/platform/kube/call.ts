// A call to the API server as HTTP, and its refusal as an error.
import type { IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import type { ApiResource } from '../../core/model/kinds.ts';
import { SECOND } from '../../core/text/time.ts';
import { ApiError, type Access } from './errors.ts';

export interface Target {
  resource: Omit<ApiResource, 'kind'>;
  namespace?: string;
  name?: string;
  subresource?: string;
  query?: Record<string, string | number | boolean | undefined>;
}

export interface Call {
  verb: Access['verb'];
  target: Target;
  body?: unknown;
  signal?: AbortSignal;
}

export const METHODS = { get: 'GET', list: 'GET', watch: 'GET', create: 'POST', patch: 'PATCH' };

export function requestFor({ verb, target, body }: Call): {
  method: string;
  path: string;
  headers: Record<string, string>;
  body?: string;
} {
  const { resource, namespace, name, subresource, query = {} } = target;
  const segments = [
    ...(resource.group ? ['apis', resource.group] : ['api']),
    resource.version,
    ...(namespace ? ['namespaces', namespace] : []),
    resource.plural,
    name,
    subresource,
  ].flatMap((segment) => (segment ? [encodeURIComponent(segment)] : []));
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([key, value]): [string, string][] =>
      value === undefined ? [] : [[key, String(value)]],
    ),
  ).toString();
  const contentType = verb === 'patch' ? 'application/json-patch+json' : 'application/json';
  return {
    method: METHODS[verb],
    path: `/${segments.join('/')}${search && `?${search}`}`,
    headers: {
      accept: 'application/json, */*',
      'user-agent': 'pgwhy',
      ...(body !== undefined && { 'content-type': contentType }),
    },
    body: body === undefined ? undefined : JSON.stringify(body),
  };
}

export function accessOf({
  verb,
  target: { resource, namespace, subresource },
}: Pick<Call, 'verb' | 'target'>): Access {
  const name = `${resource.plural}${resource.group && `.${resource.group}`}${subresource ? `/${subresource}` : ''}`;
  return { verb, resource: name, namespace };
}

export async function refusalOf(response: IncomingMessage, call: Call): Promise<ApiError> {
  let detail = await text(response);
  try {
    detail = String((JSON.parse(detail) as { message?: string | number }).message ?? '');
  } catch {
    // Throttling and proxies answer in plain text.
  }
  const retryAfter = Number(response.headers['retry-after']) * SECOND;
  return new ApiError(response.statusCode ?? 500, accessOf(call), detail, retryAfter || undefined);
}
