// The names that objects can have, and how a database's is written.

/** Names end up in commands that people paste, so they are held to Kubernetes' own alphabet. */
export const NAME = { pattern: /^[A-Za-z0-9][\w.-]{0,252}$/, hint: 'not a Kubernetes name' };

export const NAMESPACE = {
  pattern: /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/,
  hint: 'expected the name of a namespace',
};

export function pathOf(database: { namespace: string; name: string }): string {
  return `${database.namespace}/${database.name}`;
}
