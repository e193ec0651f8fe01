import type { PodSpec, Quota, QuotaScope } from '../../model/objects.ts';
import type { MissingObject } from '../database.ts';
import { isBestEffort } from './usage.ts';

export function appliesTo({ spec }: Quota, object: MissingObject): boolean {
  const scopes: QuotaScope[] = [
    ...(spec.scopes ?? []).map((scopeName) => ({ scopeName, operator: 'Exists' })),
    ...(spec.scopeSelector?.matchExpressions ?? []),
  ];
  return scopes.every((scope) => isInScope(scope, object));
}

function isInScope(scope: QuotaScope, object: MissingObject): boolean {
  if (object.kind === 'PersistentVolumeClaim') {
    return (
      scope.scopeName === 'VolumeAttributesClass' && selects(scope, object.spec.volumeAttributesClassName)
    );
  }
  if (object.kind !== 'Pod') return false;
  const { spec } = object;
  switch (scope.scopeName) {
    case 'Terminating':
      return typeof spec.activeDeadlineSeconds === 'number';
    case 'NotTerminating':
      return typeof spec.activeDeadlineSeconds !== 'number';
    case 'BestEffort':
      return isBestEffort(spec);
    case 'NotBestEffort':
      return !isBestEffort(spec);
    case 'PriorityClass':
      return selects(scope, spec.priorityClassName);
    case 'CrossNamespacePodAffinity':
      return looksAtOtherNamespaces(spec);
    default:
      // A scope that pgwhy does not know is no ground for an alarm.
      return false;
  }
}

function selects({ operator, values }: QuotaScope, value: string | null | undefined): boolean {
  const isListed = values?.includes(value ?? '') ?? false;
  switch (operator) {
    case 'In':
      return isListed;
    case 'NotIn':
      return !isListed;
    case 'Exists':
      return Boolean(value);
    default:
      return operator === 'DoesNotExist' && !value;
  }
}

function looksAtOtherNamespaces({ affinity }: PodSpec): boolean {
  return [affinity?.podAffinity, affinity?.podAntiAffinity]
    .flatMap((rules) => [
      ...(rules?.requiredDuringSchedulingIgnoredDuringExecution ?? []),
      ...(rules?.preferredDuringSchedulingIgnoredDuringExecution ?? []).map(
        ({ podAffinityTerm }) => podAffinityTerm,
      ),
    ])
    .some(({ namespaces, namespaceSelector }) => Boolean(namespaces?.length) || Boolean(namespaceSelector));
}
