import type { BusEvent } from '../../core/model/events.ts';
import { AUTOCOMMIT } from './group-commit.ts';
import type { Sqlite } from './sqlite-file.ts';

/** One event that one consumer has still to handle. */
export interface Work {
  id: number;
  consumer: string;
  queuedAt: number;
  event: BusEvent;
}

/** The embedded bus's memory across restarts. */
export interface WorkLog {
  add(consumer: string, event: BusEvent): Work;
  /** Resolves once what was added survives a crash. */
  committed(): Promise<void>;
  pending(): Work[];
  finish(work: Work): void;
  deadLetter(work: Work, reason: string): void;
}

export function sqliteWorkLog(sqlite: Sqlite, transactions = AUTOCOMMIT): WorkLog {
  const insert = sqlite.prepare('INSERT INTO work (consumer, queued_at, event) VALUES (?, ?, ?)');
  const select = sqlite.prepare(
    'SELECT id, consumer, queued_at AS queuedAt, event FROM work WHERE dead_because IS NULL ORDER BY id',
  );
  const remove = sqlite.prepare('DELETE FROM work WHERE id = ?');
  const mark = sqlite.prepare('UPDATE work SET dead_because = ? WHERE id = ?');
  return {
    add(consumer, event) {
      const queuedAt = Date.now();
      const { lastInsertRowid } = transactions.write(() =>
        insert.run([consumer, queuedAt, JSON.stringify(event)]),
      );
      return { id: Number(lastInsertRowid), consumer, queuedAt, event };
    },
    committed: () => transactions.committed(),
    pending: () =>
      (select.all() as (Omit<Work, 'event'> & { event: string })[]).map((row) => ({
        ...row,
        event: JSON.parse(row.event) as BusEvent,
      })),
    finish: ({ id }) => void transactions.write(() => remove.run([id])),
    deadLetter: ({ id }, reason) => void transactions.write(() => mark.run([reason, id])),
  };
}
