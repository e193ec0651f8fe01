import { LIMITS } from './limits.ts';

/** Text that cannot be taken for objects. The message completes a sentence about its file. */
export class Malformed extends Error {
  static tooDeep(): Malformed {
    return new Malformed(`is nested more than ${LIMITS.nesting} levels deep`);
  }

  static tooMany(limit: number): Malformed {
    return new Malformed(`has more than ${limit / 1e6} million values; save one namespace at a time`);
  }
}
