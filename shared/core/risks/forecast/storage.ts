// Whether a claim would get a volume, and whether a volume can grow.
import type { Fix } from '../../model/diagnosis.ts';
import { formatQuantity, parseQuantity } from '../../diagnosis/quota/quantity.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import { counted } from '../../text/plain.ts';
import { STORAGE_CLASSES, VOLUMES, type ValueOf } from '../objects.ts';
import type { Risk } from '../risk.ts';
import type { Subject } from '../subject.ts';
import { canSee, edit, field, patchAt, quoted, risk, skip } from '../wording.ts';
import { defaultClass, type Plan, type PlannedInstance } from './plan.ts';
import { sizeOf } from './quota.ts';

type StorageClass = ValueOf<typeof STORAGE_CLASSES>;
const BY_HAND = 'kubernetes.io/no-provisioner';

/** Its claims, by the name of their class. */
function byClass({ instances }: Plan): [string, PlannedInstance['claims']][] {
  const claims = instances.flatMap((instance) => instance.claims);
  const names = new Set(claims.map(({ spec }) => spec.storageClassName ?? ''));
  return [...names].map((name) => [
    name,
    claims.filter(({ spec }) => (spec.storageClassName ?? '') === name),
  ]);
}

export function unprovisioned(plan: Plan): Risk[] {
  const { subject } = plan;
  const { inventory } = subject;
  return byClass(plan).flatMap(([name, all]) => {
    const claims = all.filter(({ existing, spec }) => !existing && !spec.volumeName);
    const [first] = claims;
    if (!first || !canSee(subject, 'Storage classes', STORAGE_CLASSES)) return [];
    const [found] = inventory.named(STORAGE_CLASSES, name);
    if (found && found.provisioner !== BY_HAND) return [];
    // A claim binds to a free volume of its class's name, whether or not there is such a class.
    canSee(subject, 'Volumes that were made by hand', VOLUMES);
    const free = inventory
      .all(VOLUMES)
      .filter(
        ({ spec, status }) =>
          (spec.storageClassName ?? '') === name && (status?.phase ?? 'Available') === 'Available',
      )
      .filter(({ spec }) =>
        claims.some((claim) => (parseQuantity(spec.capacity?.storage) ?? 0n) >= sizeOf(claim.spec)),
      );
    if (free.length >= claims.length) return [];
    const stock = `it needs ${counted(claims.length, 'volume')} and ${free.length} can be bound`;
    if (found) {
      skip(subject, `Volumes of class ${name}`, `they are made by hand or by another program: ${stock}`);
      return [];
    }
    const path = [...first.volume.path, first.volume.classField];
    const classes = inventory.all(STORAGE_CLASSES).map(({ metadata }) => metadata.name);
    const usual = defaultClass(subject)?.metadata.name ?? (classes.length === 1 ? classes[0] : undefined);
    const why = name
      ? `storage class ${quoted(name)} does not exist`
      : 'it names no storage class and there is no default one';
    return risk(subject, 'PVCProvisioningFailed', {
      level: 'high',
      summary: `Its volume claim ${first.name} would stay Pending, because ${why}.`,
      evidence: [{ source: 'Storage classes', text: `${quoted(classes.join(', ')) || 'none'}; ${stock}` }],
      fix: [edit(subject, 'change', 'Name a class that exists.', patchAt(path, usual ?? '<STORAGE_CLASS>'))],
      path,
    });
  });
}

function allowExpansion(subject: Subject, found: StorageClass): Fix {
  return found.provisioner === BY_HAND
    ? step(
        'change',
        'Use a storage class that can grow. A claim keeps its class, so replace the instances one by one.',
      )
    : edit(
        subject,
        'change',
        `If its driver can expand volumes, allow that in ${found.metadata.name}.`,
        { allowVolumeExpansion: true },
        [STORAGE_CLASSES, found],
      );
}

/** `ResizeStuck` for a volume that the spec asks to grow, and `NoRoomToRecover` for the rest. */
export function cannotGrow(plan: Plan, predicts: boolean): Risk[] {
  const { subject } = plan;
  canSee(subject, 'NoRoomToRecover, for storage classes', STORAGE_CLASSES);
  return byClass(plan).flatMap(([name, claims]) => {
    const [found] = subject.inventory.named(STORAGE_CLASSES, name);
    const growing = predicts
      ? claims.find(({ spec, existing }) => existing && sizeOf(spec) > sizeOf(existing.spec))
      : undefined;
    const claim = growing ?? claims[0];
    if (!found || found.allowVolumeExpansion || !claim) return [];
    const size = formatQuantity('storage', sizeOf(claim.spec));
    return risk(subject, growing ? 'ResizeStuck' : 'NoRoomToRecover', {
      level: growing ? 'high' : 'medium',
      summary: growing
        ? `Growing ${claim.name} to ${size} would be refused, because storage class ${name} does not allow expansion.`
        : `Storage class ${name} does not allow expansion, so a volume that fills up could not be given more room.`,
      evidence: [
        { source: `StorageClass/${name}`, text: 'allowVolumeExpansion is not true' },
        field(subject, claim.volume.path, size),
      ],
      fix: [allowExpansion(subject, found)],
      path: claim.volume.path,
    });
  });
}
