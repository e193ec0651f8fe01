import { UserError } from '../../core/model/errors.ts';
import { redact } from '../../core/text/redact.ts';

/** A request as RBAC sees it. */
export interface Access {
  verb: 'get' | 'list' | 'watch' | 'create' | 'patch';
  /** Such as `pods/log` or `clusters.postgresql.cnpg.io`. */
  resource: string;
  namespace?: string;
}

function describeAccess({ verb, resource, namespace }: Access): string {
  return `${verb} ${resource} ${namespace ? `in namespace ${namespace}` : 'in all namespaces'}`;
}

/** The API server answered, and said no. */
export class ApiError extends UserError {
  constructor(
    readonly status: number,
    readonly access: Access,
    detail: string,
    /** Milliseconds. */
    readonly retryAfter?: number,
  ) {
    super(explain(status, access, redact(detail, 300)));
  }
}

function explain(status: number, access: Access, detail: string): string {
  if (status === 401)
    return "the API server rejects the kubeconfig's credentials (401); log in again or renew the token";
  // Admission answers 403 too, in other words than RBAC's.
  if (status === 403 && (!detail || / cannot \w+ resource /.test(detail)))
    return `missing permission to ${describeAccess(access)}`;
  return `cannot ${describeAccess(access)}: ${detail || 'no reason given'} (${status})`;
}

/** No usable answer came. A write may still have happened. */
export class Unreachable extends UserError {}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}
