// Everyday operations, through which pgwhy must say nothing. Each `shows` once it is over.
import { sleep } from '../../../../support/wait.ts';
import type { Fault } from '../../../fault.ts';
import { allOf, inEvent } from '../../../signs.ts';
import { spiloImage } from '../images.ts';

const fine = {
  kind: 'fine',
  health: ['Healthy', 'Progressing', 'Paused'],
  cause: [],
  async before(db) {
    await db.create({ numberOfInstances: 2 });
    await db.until('the replica to stream', () => db.isStreaming());
  },
};
const isWhole = async (db) => (await db.isHealthy()) && db.isStreaming();
const isLedBy = (pod) => async (db) => (await db.leader()) === pod;

const LONGER_THAN_GRACE = 150_000;

export const routines: Record<string, Fault> = {
  'fine-zalando-switchover': {
    truth: 'Switched over to acid-pg-1 with patronictl.',
    ...fine,
    inject: (db) => db.patronictl('switchover', '--candidate', 'acid-pg-1', '--force'),
    shows: allOf(isLedBy('acid-pg-1'), isWhole),
  },
  'fine-zalando-rolling-update': {
    truth: 'Changed the image of two instances, which the operator replaced in turn.',
    ...fine,
    inject: (db) => db.change({ dockerImage: spiloImage('2') }),
    shows: allOf(inEvent(/^Rolling update done/), isWhole),
  },
  'fine-zalando-scale-up': {
    truth: 'Raised numberOfInstances from one to two.',
    ...fine,
    before: (db) => db.create(),
    inject: (db) => db.change({ numberOfInstances: 2 }),
    shows: isWhole,
  },
  'fine-zalando-drain': {
    truth: "Drained the leader's node, with a replica on another. The operator moved the leader.",
    ...fine,
    async before(db) {
      const { tolerations } = await db.ownNodes(2);
      const node = (serial) => `${db.namespace}-node-${serial}`;
      const matchExpressions = [{ key: 'pool', operator: 'In', values: [db.namespace] }];
      const required = { nodeSelectorTerms: [{ matchExpressions }] };
      // One node at a time is open, so that the two pods are apart.
      await db.kubectl('cordon', node(2));
      await db.create({
        tolerations,
        nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: required },
      });
      await db.kubectl('uncordon', node(2));
      await db.kubectl('taint', 'node', node(1), 'full:NoSchedule');
      await db.change({ numberOfInstances: 2 });
      await db.until('a replica', () => isWhole(db));
    },
    inject: (db) => db.drain('acid-pg-0'),
    shows: allOf(isWhole, (db) => db.draining.exitCode === 0),
  },
  'fine-zalando-scaled-to-zero': {
    truth: 'Scaled to zero for longer than the grace period, and back.',
    ...fine,
    before: (db) => db.create(),
    async inject(db) {
      await db.change({ numberOfInstances: 0 });
      await db.until('its pod to go', async () => (await db.list('Pod')).length === 0);
      await sleep(LONGER_THAN_GRACE);
      await db.change({ numberOfInstances: 1 });
    },
    shows: isWhole,
  },
  'fine-zalando-leader-deleted': {
    truth: "Deleted the leader's pod. The replica took over, and the pod came back as a replica.",
    ...fine,
    inject: (db) => db.kubectl('delete', 'pod', 'acid-pg-0'),
    shows: isWhole,
  },
};
