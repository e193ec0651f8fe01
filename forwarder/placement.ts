// Which databases an object concerns.
import type { Pod, RawObject } from '../shared/core/model/objects.ts';
import type { Labelling, Labels, Selector } from '../shared/core/operators/operator.ts';
import {
  enabledIn,
  labellingOf,
  operatorLabelsOf,
  operatorNamed,
  partsOfOperator,
  type OperatorSettings,
} from '../shared/core/operators/operators.ts';
import { kindOf } from '../shared/core/snapshot/parts.ts';
import type { Slot } from '../shared/core/snapshot/trim.ts';

/** `operator/namespace/name`. Objects name their database, and may arrive before it does. */
export type Key = string;

export function keyOf(operator: string, namespace: string, name: string): Key {
  return `${operator}/${namespace}/${name}`;
}

export function partsOf(key: Key): { operator: string; namespace: string; name: string } {
  const [operator, namespace = '', name = ''] = key.split('/');
  return { operator: operator as string, namespace, name };
}

/** A database's key. Objects that databases share go under `namespace/NAME`, `node/NAME` or `operator/NAME`. */
export type Group = string;

export class Placement {
  readonly #labellings: [string, Labelling][];

  constructor(settings: OperatorSettings) {
    this.#labellings = enabledIn(settings).map((operator) => [operator, labellingOf(operator, settings)]);
  }

  /** Undefined if the object belongs to no database. Custom label names are mapped back to the operator's defaults. */
  place(slot: Slot, raw: RawObject): { group: Group; object: RawObject } | undefined {
    const { namespace = '', name = '' } = raw.metadata ?? {};
    const labels = raw.metadata?.labels ?? {};
    const tie = slot === 'resource' ? slot : kindOf(slot).tie;
    if (tie === 'node') return { group: `node/${name}`, object: raw };
    if (tie === 'namespace')
      return { group: `namespace/${slot === 'namespaces' ? name : namespace}`, object: raw };
    const has = (wanted: Labels): boolean =>
      Object.entries(wanted).every(([key, value]) => labels[key] === value);
    const matches = ({ required, present, excluded }: Selector): boolean =>
      has(required) && (!present || Boolean(labels[present])) && !labels[excluded ?? ''];
    // Evicted pods pile up, and a Deployment has replaced them.
    if (slot === 'poolerPods' && (raw as Partial<Pod>).status?.phase === 'Failed') return undefined;

    for (const [operator, labelling] of this.#labellings) {
      const { resource } = operatorNamed(operator);
      const under = (owner: unknown, object = raw): ReturnType<Placement['place']> =>
        typeof owner === 'string' ? { group: keyOf(operator, namespace, owner), object } : undefined;
      if (slot === 'resource') {
        if (raw.kind === resource.kind) return under(name);
      } else if (tie === 'operator') {
        if (operatorLabelsOf(labelling, slot).some(has))
          return { group: `operator/${operator}`, object: raw };
      } else if (slot === 'pods' || slot === 'claims' || partsOfOperator(operator).includes(slot)) {
        if (tie === 'reference')
          return under((raw as { spec?: { cluster?: { name?: unknown } } }).spec?.cluster?.name);
        const { parts = {} } = labelling;
        // A site's labels for its instances can be so wide that they match a pooler's pods too.
        const isOfAnotherPart =
          !parts[slot] &&
          Object.entries(parts).some(
            ([part, selector]) => kindOf(part).kind === kindOf(slot).kind && selector && matches(selector),
          );
        if (labels[labelling.name] && matches(parts[slot] ?? labelling) && !isOfAnotherPart)
          return under(labels[labelling.name], withUsualLabels(raw, labelling));
      }
    }
    return undefined;
  }
}

function withUsualLabels(raw: RawObject, { renamed = {} }: Labelling): RawObject {
  const changed = Object.entries(renamed).filter(([usual, given]) => usual !== given);
  if (changed.length === 0) return raw;
  const labels = { ...raw.metadata?.labels };
  for (const [usual, given] of changed) labels[usual] = labels[given];
  return { ...raw, metadata: { ...raw.metadata, labels } };
}
