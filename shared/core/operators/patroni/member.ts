// What Patroni tells of a member through its pod, under any operator that runs it.
import * as z from 'zod';
import { text, time } from '../../model/fields.ts';
import type { Pod } from '../../model/objects.ts';
import { tryJson } from '../../text/json.ts';
import type { Operator } from '../operator.ts';
import { isAtLeast } from './version.ts';

const status = z.object({
  state: text.nullish(),
  role: text.nullish(),
  /** Patroni's own. */
  version: text.nullish(),
  timeline: z.number().nullish(),
  /** From Patroni 3.0.4: `streaming`, `in archive recovery`, or absent for neither. */
  replication_state: text.nullish(),
  pause: z.boolean().nullish(),
  /** Its WAL position, rounded down, so that a busy database does not look changed every few seconds. */
  walGiB: z.number().nullish(),
  /** When the annotation last changed. Kept only while the member is between two steady states. */
  changedAt: time.nullish(),
});

export type Member = z.infer<typeof status>;
export type PatroniPod = Pod & { patroni?: Member };

const written = status
  .omit({ walGiB: true, changedAt: true })
  .extend({ xlog_location: z.number().nullish() });
const managed = z.object({
  managedFields: z.array(z.object({ manager: z.string().optional(), time: time.optional() })),
});

/** Patroni writes its own status, as JSON, into an annotation. */
export const memberStatus: Operator['podStatus'] = {
  field: 'patroni',
  schema: status.optional().catch(undefined),
  read({ metadata }) {
    const json = metadata?.annotations?.status;
    const parsed = json ? written.safeParse(tryJson(json)).data : undefined;
    if (!parsed) return undefined;
    const { xlog_location: position, ...member } = parsed;
    const owners = isInBetween(member) ? managed.safeParse(metadata).data?.managedFields : undefined;
    return {
      ...member,
      walGiB: position ? Math.floor(position / 2 ** 30) : undefined,
      changedAt: owners?.find(({ manager }) => manager === 'Patroni')?.time,
    };
  },
};

/** A member that fails to start is left out: it changes its state with every attempt. */
function isInBetween(member: Member): boolean {
  if (member.state !== 'running') return member.state === 'stopping';
  if (member.role === 'promoted') return false;
  if (member.role === 'standby_leader') return tellsReplicationState(member) && !member.replication_state;
  return !isLeaderRole(member.role) && tellsReplicationState(member) && !isStreaming(member);
}

export function tellsReplicationState({ version, replication_state }: Member): boolean {
  return Boolean(replication_state) || isAtLeast(version, '3.0.4');
}

export function isStreaming({ replication_state }: Member): boolean {
  return replication_state === 'streaming';
}

/**
 * Patroni labels whoever holds the leader lock, even while PostgreSQL is down there, and a replica only while it runs.
 * The annotation speaks for a label that is named otherwise, and for a primary that runs without the lock.
 */
export function memberRole({ metadata, patroni }: PatroniPod, roleLabel: string): string | undefined {
  if (/^(?:stop|start|crashed)|failed$/.test(patroni?.state ?? '')) return undefined;
  const label = metadata.labels?.[roleLabel];
  // The promotion has not finished. A server that dies in each one, as on a full disk, never gets further.
  if (patroni?.role === 'promoted' || (patroni?.role === 'replica' && isLeaderRole(label))) return undefined;
  return label || (patroni?.state === 'running' && patroni.role) || undefined;
}

export function isLeaderRole(role: string | null | undefined): boolean {
  return /^(?:master|primary|standby[_-]leader)$/.test(role ?? '');
}

/** Undefined where Patroni has not said what it is doing. */
export function isPreparingData({ patroni }: PatroniPod): boolean | undefined {
  const preparing =
    /^(?:creating replica|initializing new cluster|running custom bootstrap script|starting after custom bootstrap)$/;
  return patroni?.state ? preparing.test(patroni.state) : undefined;
}

/** Changes when a member begins or ceases to stream. */
export function phaseOfMember({ patroni }: PatroniPod): string {
  return patroni && isStreaming(patroni) ? ' streaming' : patroni?.timeline ? ` on ${patroni.timeline}` : '';
}

export function isStarting({ patroni }: PatroniPod): boolean {
  return patroni?.state === 'starting';
}

export function rolelessStatus({ patroni }: PatroniPod): string {
  return `Running, with no role from Patroni${patroni?.state ? ` (${patroni.state})` : ''}`;
}

/** As `patronictl list` would put it. */
export function describeMember({ role, state, replication_state, timeline, pause }: Member): string {
  const parts = [role, state, replication_state, timeline && `timeline ${timeline}`, pause && 'paused'];
  return parts.filter(Boolean).join(', ');
}
