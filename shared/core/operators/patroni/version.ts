/** Compares dotted versions. One that is unknown is not at least any other. */
export function isAtLeast(version: string | null | undefined, least: string): boolean {
  return /^\d/.test(version ?? '') && (version ?? '').localeCompare(least, 'en', { numeric: true }) >= 0;
}
