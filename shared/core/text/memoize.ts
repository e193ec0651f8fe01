const MOST = 1000;
const LONGEST = 300;

/**
 * Keeps the results of a pure function, for the values that a fleet's databases repeat. The key is the arguments joined
 * by spaces, so only the last may be free text, and undefined counts as ''. Callers must not change a result.
 */
export function memoize<Args extends (string | number | boolean | undefined)[], Result>(
  compute: (...args: Args) => Result,
): (...args: Args) => Result {
  const results = new Map<string, Result>();
  return (...args) => {
    const key = args.join(' ');
    if (results.has(key)) return results.get(key) as Result;
    const result = compute(...args);
    if (results.size === MOST) results.clear();
    if (key.length <= LONGEST) results.set(key, result);
    return result;
  };
}
