// What Patroni tells of a member through its pod, under any operator that runs it.
import * as z from 'zod';
import { text } from '../../model/fields.ts';
import type { Pod } from '../../model/objects.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';
import { kubectl } from '../../diagnosis/wording.ts';
import type { Operator } from '../operator.ts';

const status = z.object({ state: text.nullish(), role: text.nullish() });

export type PatroniPod = Pod & { patroni?: z.infer<typeof status> };

/** Patroni writes its own status, as JSON, into an annotation. */
export const memberStatus: Operator['podStatus'] = {
  field: 'patroni',
  schema: status.optional().catch(undefined),
  read({ metadata }) {
    const json = metadata?.annotations?.status;
    try {
      return json ? (JSON.parse(json) as unknown) : undefined;
    } catch {
      return undefined;
    }
  },
};

/** Patroni labels a pod only while PostgreSQL runs in it. Its annotation speaks for a label that is named otherwise. */
export function memberRole({ metadata, patroni }: PatroniPod, roleLabel: string): string | undefined {
  return metadata.labels?.[roleLabel] || (patroni?.state === 'running' && patroni.role) || undefined;
}

export function isLeaderRole(role: string | undefined): boolean {
  return /^(?:master|primary|standby[_-]leader)$/.test(role ?? '');
}

/** Undefined where Patroni has not said what it is doing. */
export function isPreparingData({ patroni }: PatroniPod): boolean | undefined {
  const preparing = /^(?:creating replica|initializing new cluster|running custom bootstrap script)$/;
  return patroni?.state ? preparing.test(patroni.state) : undefined;
}

export function isStarting({ patroni }: PatroniPod): boolean {
  return patroni?.state === 'starting';
}

export function rolelessStatus({ patroni }: PatroniPod): string {
  return `Running, with no role from Patroni${patroni?.state ? ` (${patroni.state})` : ''}`;
}

/** Has Patroni copy a member's data afresh. `scope` is Patroni's name for the database. */
export function reinitCommand({ name }: Instance, database: Database, scope: string): string {
  return kubectl(database, `exec -it ${name} -c ${database.container} -- patronictl reinit ${scope} ${name}`);
}
