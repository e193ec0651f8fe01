// Commands for Patroni, run in a member's pod. Patroni's name for the database, its scope, is the resource's.
import type { Fix } from '../../model/diagnosis.ts';
import { runningContainer } from '../../model/pods.ts';
import type { Database } from '../../diagnosis/database.ts';
import { kubectl } from '../../diagnosis/wording.ts';

/** Any running member will do, since patronictl finds the others by itself. */
export function patronictl(database: Database, args: string): string {
  const running = database.instances.filter(({ pod }) => runningContainer(pod, database.container));
  const host = running.find(({ ready }) => ready) ?? running[0];
  return kubectl(
    database,
    `exec ${host?.name ?? `${database.name}-0`} -c ${database.container} -- patronictl ${args}`,
  );
}

export function listMembers(database: Database, text: string): Fix {
  return { text, command: patronictl(database, 'list'), risk: 'read' };
}
