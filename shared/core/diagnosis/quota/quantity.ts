// Kubernetes quantities, as exact counts of thousandths: floating point would misjudge a quota that is just met.
import { memoize } from '../../text/memoize.ts';

const suffixes = new Map<string, bigint>([
  ...['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'].map(
    (suffix, index) => [suffix, 1000n ** BigInt(index)] as const,
  ),
  ...['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'].map(
    (suffix, index) => [suffix, 1024n ** BigInt(index + 1) * 10n ** 9n] as const,
  ),
]);

/** Undefined when the text is not a quantity. Fractions of a thousandth round up, as in Kubernetes. */
export const parseQuantity = memoize((text: string | undefined): bigint | undefined => {
  const match = /^\+?(?=\.?\d)(\d{0,30})(?:\.(\d{0,30}))?(?:[eE]([+-]?\d{1,2})|([A-Za-z]{0,2}))$/.exec(
    text ?? '',
  );
  if (!match) return undefined;
  const [, whole = '', fraction = '', exponent = '0', suffix = ''] = match;
  const billionths = suffixes.get(suffix);
  if (billionths === undefined) return undefined;
  const power = Number(exponent) - fraction.length - 6;
  const value = BigInt(whole + fraction) * billionths;
  if (power >= 0) return value * 10n ** BigInt(power);
  const divisor = 10n ** BigInt(-power);
  return (value + divisor - 1n) / divisor;
});

export function formatQuantity(resource: string, thousandths: bigint): string {
  if (thousandths % 1000n !== 0n) return `${thousandths.toString()}m`;
  const units = thousandths / 1000n;
  if (units === 0n || !/memory$|storage$|hugepages-/.test(resource)) return units.toString();
  for (const suffix of ['Ti', 'T', 'Gi', 'G', 'Mi', 'M', 'Ki']) {
    const size = (suffixes.get(suffix) ?? 0n) / 10n ** 9n;
    if (units % size === 0n) return `${(units / size).toString()}${suffix}`;
  }
  return units.toString();
}
