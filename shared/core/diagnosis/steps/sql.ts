// SQL that a person runs in an instance's pod, as the superuser.
import type { Database } from '../database.ts';
import { kubectl } from '../wording.ts';

/** The statements go in double quotes, so they must hold nothing that the shell expands. */
export function psql(database: Database, pod: string, ...statements: string[]): string {
  const commands = statements.map((sql) => `-c "${sql}"`).join(' ');
  return kubectl(
    database,
    `exec ${pod} -c ${database.container} -- psql -U postgres -v ON_ERROR_STOP=1 ${commands}`,
  );
}

/** A client chooses these names, so one that is not plain becomes a placeholder. */
export function literal(text: string, placeholder: string): string {
  return isPlainName(text) ? `'${text}'` : `'<${placeholder}>'`;
}

export function isPlainName(text: string): boolean {
  return /^[\w .:@/-]{1,63}$/.test(text);
}
