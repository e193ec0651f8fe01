// What saved input may cost. docs/commands.md states these.
import { UserError } from '../../shared/core/model/errors.ts';

const MiB = 1 << 20;

export const LIMITS = {
  /** A file of objects, or an archive. */
  fileBytes: 256 * MiB,
  /** All files of objects together. */
  objectBytes: 512 * MiB,
  /** All archives together, once unpacked. */
  unpackedBytes: 1024 * MiB,
  files: 50_000,
  /** In one file. */
  objects: 500_000,
  codeBlocks: 1000,
  archiveDepth: 2,
  nesting: 100,
  /** A parser's memory follows the number of values, not the bytes. */
  jsonValues: 10_000_000,
  yamlValues: 4_000_000,
  aliasGrowth: 10,
  /** How much of the end of a log is read. */
  logBytes: 64 * MiB,
  operatorLogBytes: 4 * MiB,
  /** An instance's metrics or status. */
  replyBytes: 4 * MiB,
};

export function inMiB(bytes: number): string {
  return `${bytes / MiB} MiB`;
}

export function tooLarge(name: string): UserError {
  return new UserError(`${name} is larger than ${inMiB(LIMITS.fileBytes)}; save one namespace at a time`);
}

const excesses = {
  files: `has more than ${LIMITS.files} files`,
  objectBytes: `has more than ${inMiB(LIMITS.objectBytes)} of objects`,
  unpackedBytes: `unpacks to more than ${inMiB(LIMITS.unpackedBytes)}`,
};

/** The limits that all of the input shares. */
export class Budget {
  readonly #spent = { files: 0, objectBytes: 0, unpackedBytes: 0 };

  spend(what: keyof typeof excesses, amount: number, name: string): void {
    this.#spent[what] += amount;
    if (this.#spent[what] > LIMITS[what]) throw new UserError(`the input ${excesses[what]} (at ${name})`);
  }
}
