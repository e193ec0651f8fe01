// What every rule builds its risk from.
import type { Evidence, Fix } from '../model/diagnosis.ts';
import { typeOf } from '../model/kinds.ts';
import { step } from '../diagnosis/steps/spec.ts';
import { shellQuoted } from '../diagnosis/wording.ts';
import { redact } from '../text/redact.ts';
import type { Kind, Named } from './objects.ts';
import { fieldName, type FieldPath, type Risk, type RiskId } from './risk.ts';
import type { Found, Subject } from './subject.ts';

/** An object other than the database's own resource. */
export type Other = [Kind, Named];

export function risk(subject: Subject, id: RiskId, found: Found, other?: Other): Risk {
  const [kind, object] = other ?? [subject.adapter.kind, subject.resource];
  const { level, summary, evidence, fix, path } = found;
  const { file } = subject.inventory.originOf(object);
  return {
    id,
    level,
    summary,
    evidence,
    fix,
    location: { kind: kind.kind, name: object.metadata.name, file, path },
  };
}

/** Quotes a field of the database's resource. */
export function field({ adapter, name }: Subject, path: FieldPath, value: string | number): Evidence {
  return {
    source: `${fieldName(path)} of ${adapter.kind.kind}/${name}`,
    text: typeof value === 'number' ? String(value) : value,
  };
}

export function assumption(subject: Subject, text: string): Evidence {
  subject.assume(text);
  return { source: 'Assumed', text };
}

/** A command for an object that the API server has. For a manifest, which a patch would not change, the fields to set. */
export function edit(subject: Subject, cost: Fix['risk'], text: string, patch: object, other?: Other): Fix {
  const [kind, object] = other ?? [subject.adapter.kind, subject.resource];
  if (!subject.inventory.originOf(object).isStored)
    return step(subject.stored ? cost : 'change', `${text} ${inManifest(patch)}`);
  const where = kind.isClusterWide ? '' : `-n ${subject.namespace} `;
  const how = `--type=${Array.isArray(patch) ? 'json' : 'merge'} -p ${shellQuoted(JSON.stringify(patch))}`;
  return step(cost, text, `kubectl ${where}patch ${typeOf(kind)} ${object.metadata.name} ${how}`);
}

/** A merge patch or a JSON patch, in words. */
export function inManifest(patch: object): string {
  const fields = Array.isArray(patch)
    ? (patch as { op: string; path: string; value: unknown }[]).map(
        ({ path, value }): [FieldPath, unknown] => [
          path
            .split('/')
            .slice(1)
            .map((key) => (/^\d+$/.test(key) ? Number(key) : key)),
          value,
        ],
      )
    : leavesOf(patch, []);
  const changes = fields.map(([path, value]) =>
    value === null
      ? `remove ${fieldName(path)}`
      : path.at(-1) === '-'
        ? `add to ${fieldName(path.slice(0, -1))}: ${JSON.stringify(value)}`
        : `set ${fieldName(path)}: ${JSON.stringify(value)}`,
  );
  return `In the manifest, ${changes.join(' and ')}.`;
}

function leavesOf(value: unknown, path: FieldPath): [FieldPath, unknown][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, value]];
  return Object.entries(value).flatMap(([key, child]) => leavesOf(child, [...path, key]));
}

/** A patch that sets one field. Within a list, only a JSON patch can. */
export function patchAt(path: FieldPath, value: unknown): object {
  if (path.some((key) => typeof key === 'number')) return [{ op: 'add', path: pointerTo(path), value }];
  return path.reduceRight((inner, key) => ({ [key]: inner }), value) as object;
}

export function pointerTo(path: FieldPath): string {
  return `/${path.join('/')}`;
}

/** Free text from a manifest or a cluster, fit for a message. */
export function quoted(text: string): string {
  return redact(text, 300);
}

/** Whether all objects of a kind were seen. If a live read of them failed, `what` is listed as unchecked. */
export function canSee(subject: Subject, what: string, kind: Kind, isEverywhere = false): boolean {
  const { inventory, namespace, unchecked } = subject;
  const reason = inventory.gap(kind, isEverywhere ? undefined : namespace);
  if (reason && inventory.live) skip({ unchecked }, what, reason);
  return !reason;
}

export function skip({ unchecked }: Pick<Subject, 'unchecked'>, what: string, reason: string): void {
  if (!unchecked.some((each) => each.what === what && each.reason === reason))
    unchecked.push({ what, reason });
}
