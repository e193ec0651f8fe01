// One SQLite transaction for all the writes of a turn of the event loop. A commit costs several times what a write does.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Sqlite } from './sqlite-file.ts';

export interface Transactions {
  /** Later reads see the write at once. A crash may still undo it, together with every write after it. */
  write<Result>(run: () => Result): Result;
  /** Resolves once the writes so far survive a crash. Wait for it before acting on them outside this process. */
  committed(): Promise<void>;
  commit(): void;
}

export const AUTOCOMMIT: Transactions = {
  write: (run) => run(),
  committed: () => Promise.resolve(),
  commit: () => undefined,
};

/** After `onLost`, the process knows of writes that the file lacks. It must stop, and no further write is taken. */
export function groupCommit(sqlite: Sqlite, onLost: (error: unknown) => void): Transactions {
  let isOpen = false;
  let loss: { error: unknown } | undefined;
  let turn = Promise.resolve();

  function lose(error: unknown): never {
    [isOpen, loss] = [false, { error }];
    onLost(error);
    throw error;
  }
  function commit(): void {
    if (loss) throw loss.error;
    if (!isOpen) return;
    isOpen = false;
    try {
      sqlite.exec('COMMIT');
    } catch (error) {
      lose(error);
    }
  }
  return {
    write(run) {
      if (loss) throw loss.error;
      if (!isOpen) {
        sqlite.exec('BEGIN IMMEDIATE');
        isOpen = true;
        turn = nextTurn().then(commit);
        // `onLost` has the error, and not every writer waits.
        turn.catch(() => undefined);
      }
      try {
        return run();
      } catch (error) {
        // On a full or failing disk, SQLite rolls back the whole transaction.
        if (sqlite.inTransaction) throw error;
        return lose(error);
      }
    },
    committed: () => turn,
    commit,
  };
}
