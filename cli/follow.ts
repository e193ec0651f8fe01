// Follows a rebuild through the Events that the running pgwhy writes. The command has no other link to it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { RawObject } from '../shared/core/model/objects.ts';
import { STAGES } from '../shared/core/model/rebuild.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { EVENTS } from '../shared/platform/kube/sources.ts';
import type { CnpgCluster } from '../shared/core/operators/cnpg/schemas.ts';
import { messageOf, plain } from '../shared/core/text/plain.ts';
import { SECOND } from '../shared/core/text/time.ts';

export interface FollowTimeouts {
  /** How long to wait for the first Event. */
  pickup: number;
  timeout: number;
}

type RebuildEvent = RawObject & { reason?: string; message?: string };

const UNDONE: (string | undefined)[] = [STAGES.refused.reason, STAGES.failed.reason, STAGES.withdrawn.reason];

export async function follow(
  client: KubeClient,
  { metadata: { namespace, name, uid } }: CnpgCluster,
  id: string,
  { pickup, timeout }: FollowTimeouts,
): Promise<'done' | 'undone' | 'unanswered' | 'unfinished'> {
  const target = { resource: EVENTS, namespace, query: { fieldSelector: `involvedObject.uid=${uid}` } };
  const shown = new Set<string>();
  const startedAt = Date.now();
  let problem: string | undefined;
  for (;;) {
    const events: RebuildEvent[] = [];
    try {
      await client.list(target, (event) => {
        if (event.metadata?.name?.startsWith(`${name}.${id}-`)) events.push(event);
      });
      problem = undefined;
    } catch (error) {
      if (problem !== messageOf(error)) console.error(`pgwhy: ${messageOf(error)}; trying again`);
      problem = messageOf(error);
    }
    events.sort((a, b) => Number(a.metadata?.resourceVersion) - Number(b.metadata?.resourceVersion));
    for (const { metadata, message = '' } of events) {
      if (!shown.has(metadata?.uid ?? '')) console.log(plain(message));
      shown.add(metadata?.uid ?? '');
    }
    if (events.some(({ reason }) => reason === STAGES.done.reason)) return 'done';
    if (events.some(({ reason }) => UNDONE.includes(reason))) return 'undone';
    const waited = Date.now() - startedAt;
    if (shown.size === 0 && !problem && waited >= pickup) return 'unanswered';
    if ((shown.size > 0 || problem) && waited >= timeout) return 'unfinished';
    await sleep(SECOND);
  }
}
