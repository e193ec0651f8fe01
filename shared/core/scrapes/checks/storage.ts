// How full the primary's volumes are, what fills them, and how fast.
import type { SignOf, VolumeUse } from '../../model/scrapes.ts';
import { MINUTE, SECOND } from '../../text/time.ts';
import { fraction, largest, type Check, type Look, type Trend } from '../check.ts';
import type { Sample } from '../sample.ts';
import type { Volume } from '../target.ts';

/** Growth is foretold from sizes this far apart, and from at least three of them. */
const SIZES_APART = 5 * MINUTE;
const SIZES_KEPT = 4;
/** Below this, a steep rise is more likely a load of data that will end. */
const FORETOLD_FROM = 0.5;
/** A slot or a backlog that takes less of a full volume is not why it is full. */
const NOTABLE = 0.1;
/** Sizes that add up to more show that the storage compresses, or ignores the claim's size. */
const OVERFULL = 1.05;

type Size = NonNullable<Trend['sizes']>[number];

const dataOf = ({ databases }: Sample): number | undefined =>
  databases?.reduce((sum, { size = 0 }) => sum + size, 0);

export const retainedIn = ({ slots = [] }: Sample): number =>
  largest(slots, (slot) => slot.retained)?.retained ?? 0;

/** Other WAL is recycled, so its growth ends by itself. */
function sizeOf(sample: Sample, at: number): Size {
  return { at, data: dataOf(sample) ?? 0, held: Math.max(retainedIn(sample), sample.unarchivedBytes ?? 0) };
}

export function withSize(sizes: Size[] = [], sample: Sample, now: number): Size[] {
  const isDue = now - (sizes.at(-1)?.at ?? 0) >= SIZES_APART;
  return isDue && sample.databases && sample.slots
    ? [...sizes, sizeOf(sample, now)].slice(-SIZES_KEPT)
    : sizes;
}

interface Holds {
  data: boolean;
  wal: boolean;
}

/** In bytes a second, from each size to the next. */
function ratesOf(holds: Holds, { trend, primary, now }: Look): number[] {
  if (!primary.databases || !primary.slots) return [];
  const total = ({ data, held }: Size): number => (holds.data ? data : 0) + (holds.wal ? held : 0);
  const earlier = trend.sizes ?? [];
  // A rate over a few seconds would be mostly noise.
  const sizes = [
    ...earlier.filter(({ at }, index) => index === 0 || now - at >= MINUTE),
    sizeOf(primary, now),
  ];
  return sizes.slice(1).map((size, index) => {
    const before = sizes[index] ?? size;
    return Math.max(0, (SECOND * (total(size) - total(before))) / Math.max(size.at - before.at, 1));
  });
}

function useOf({ claim, capacity }: Volume, holds: Holds, look: Look): VolumeUse | undefined {
  const [data, wal] = [holds.data ? dataOf(look.primary) : 0, holds.wal ? look.primary.walBytes : 0];
  if (data === undefined || wal === undefined) return undefined;
  return { claim, capacity, used: data + wal, bytesPerSecond: ratesOf(holds, look).at(-1) };
}

const isBounded = ({ isUnbounded }: Volume, { used, capacity }: VolumeUse): boolean =>
  !isUnbounded && used <= capacity * OVERFULL;

function isFilling(use: VolumeUse, holds: Holds, look: Look): boolean {
  const { volumePercent, fullWithin } = look.target.thresholds;
  const { used, capacity } = use;
  if (used >= capacity * fraction(volumePercent, 5, look)) return true;
  const rates = ratesOf(holds, look);
  if (rates.length < 2 || used < capacity * FORETOLD_FROM) return false;
  // It takes growth in every span to begin, and a halt in every span to end.
  const rate = (look.isRaised ? Math.max : Math.min)(...rates);
  return (capacity - used) * SECOND < rate * fullWithin;
}

/** Each level halves the room that is left. */
const levelOf = ({ used, capacity }: VolumeUse): number => -Math.log2(Math.max(1 - used / capacity, 0.01));

function whatGrows(
  holds: Holds,
  use: VolumeUse,
  primary: Sample,
): Pick<SignOf<'DiskFilling'>, 'grows' | 'size'> {
  const wal = holds.wal ? (primary.walBytes ?? 0) : 0;
  const explains = (size: number): boolean => holds.wal && size >= Math.max(wal / 2, use.capacity * NOTABLE);
  const [unarchived, retained] = [primary.unarchivedBytes ?? 0, retainedIn(primary)];
  if (explains(unarchived) && unarchived >= retained / 2) return { grows: 'archive', size: unarchived };
  if (explains(retained)) return { grows: 'slot', size: retained };
  return wal * 2 > use.used ? { grows: 'wal', size: wal } : { grows: 'data', size: use.used - wal };
}

export const volume =
  (which: 'data' | 'wal'): Check =>
  (look) => {
    const { dataVolume, walVolume } = look.target;
    const own = which === 'wal' ? walVolume : dataVolume;
    if (!own) return which === 'wal' && dataVolume ? 'passed' : 'unknown';
    const holds = { data: which === 'data', wal: which === 'wal' || !walVolume };
    const use = useOf(own, holds, look);
    if (!use) return 'unknown';
    if (!isBounded(own, use) || !isFilling(use, holds, look)) return 'passed';
    const growth = whatGrows(holds, use, look.primary);
    const largestDatabase = largest(look.primary.databases ?? [], ({ size }) => size)?.name;
    return {
      sign: { cause: 'DiskFilling', volume: use, isWalVolume: which === 'wal', ...growth, largestDatabase },
      subject: `${growth.grows} ${use.capacity}`,
      level: levelOf(use),
    };
  };

export const slots: Check = (look) => {
  const { primary, target, trend, isRaised } = look;
  const slot = largest(primary.slots ?? [], ({ retained }) => retained);
  const own = target.walVolume ?? target.dataVolume;
  if (!primary.slots) return 'unknown';
  if (!slot?.retained) return 'passed';
  // Only the metrics tell the limit that may make it harmless.
  if (!own || (target.limitsSlots && !primary.databases)) return 'unknown';

  const holds = { data: !target.walVolume, wal: true };
  const { claim, capacity } = own;
  const use = useOf(own, holds, look) ?? { claim, capacity, used: slot.retained };
  const isWhyItFills =
    isBounded(own, use) && isFilling(use, holds, look) && whatGrows(holds, use, primary).grows === 'slot';
  const isLarge = slot.retained >= capacity * fraction(target.thresholds.slotPercent, 5, look);
  // PostgreSQL gives a slot up before it holds more than its limit.
  const atWorst = use.used - slot.retained + (primary.slotLimit ?? Infinity);
  const isHarmless = atWorst < (capacity * target.thresholds.volumePercent) / 100;
  // A reader that polls is inactive between its turns, and gains ground in each.
  const isGaining = !isRaised && slot.retained < (trend.retained ?? 0);
  if (!isWhyItFills && (!isLarge || isHarmless || isGaining)) return 'passed';
  const bytesPerSecond = isBounded(own, use) ? (use.bytesPerSecond ?? primary.walBytesPerSecond) : undefined;
  return {
    sign: { cause: 'SlotRetainsWAL', slot, volume: { ...use, bytesPerSecond } },
    subject: [slot.name, slot.isActive, capacity].join(),
    level: levelOf(use),
  };
};
