import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

const HTTP_ISSUE = 'Instance Status Extraction Error: HTTP communication issue';

/** Two instances, each on a node of its own. */
function onNodes() {
  const world = World.serving({ instances: 2 });
  world.nodes = world.pods.map((pod, index) => {
    pod.spec.nodeName = `node-${index}`;
    return world.add(
      { kind: 'Node', metadata: { name: pod.spec.nodeName }, spec: {} },
      { conditions: [{ type: 'Ready', status: 'True' }] },
    );
  });
  return world;
}

/** The node controller marks the pod unready. Its containers keep the state that the kubelet last wrote. */
function loseNode(world, index, age) {
  const message = 'Kubelet stopped posting node status.';
  world.nodes[index].status.conditions = [
    { type: 'Ready', status: 'Unknown', message, lastTransitionTime: ago(age) },
  ];
  Object.assign(world.pods[index].status.conditions[1], { status: 'False', lastTransitionTime: ago(age) });
  return world;
}

function makePending(world, index, message, age) {
  delete world.pods[index].spec.nodeName;
  const condition = { type: 'PodScheduled', status: 'False', message, lastTransitionTime: ago(age) };
  world.pods[index].status = { phase: 'Pending', conditions: [condition] };
  return world;
}

describe('a lost node', () => {
  test.each([
    [0, 10, 'Down/NodeLost'],
    [1, 10, 'Degraded/NodeLost'],
    [1, 1, 'Progressing'],
  ])('under instance %d for %d minutes is %s', async (index, age, verdict) => {
    expect((await loseNode(onNodes(), index, age).look()).verdict).toBe(verdict);
  });

  test('shows on the pod for those who may not read nodes', async () => {
    const world = loseNode(onNodes(), 1, 10);
    world.remove(...world.nodes);
    expect((await world.look()).verdict).toBe('Degraded/InstancesNotReady');
    world.event(world.pods[1], 'NodeNotReady', 'Node is not ready', 10);
    expect((await world.look()).verdict).toBe('Degraded/NodeLost');
  });

  test('is not blamed for a crash after it came back', async () => {
    const world = onNodes();
    world.event(world.pods[1], 'NodeNotReady', 'Node is not ready', 5);
    world.pods[1].status = make.crashLooping({ at: ago(5) });
    expect((await world.look()).verdict).toBe('Degraded/CrashLoop');
    world.remove(...world.nodes);
    expect((await world.look()).verdict).toBe('Degraded/CrashLoop');
  });

  test.each([
    ['rancher.io/local-path', 'Degraded/NodeLost'],
    ['ebs.csi.aws.com', 'Degraded/Unschedulable'],
  ])('that a volume from %s was made for gives %s', async (provisioner, verdict) => {
    const world = makePending(
      onNodes(),
      1,
      "0/1 nodes are available: 1 node(s) didn't match PersistentVolume's node affinity.",
      30,
    );
    world.remove(world.nodes[1]);
    Object.assign(
      world.objects.find(({ kind, metadata }) => kind !== 'Pod' && metadata.name === 'pg-2').metadata
        .annotations,
      {
        'volume.kubernetes.io/selected-node': 'node-1',
        'volume.kubernetes.io/storage-provisioner': provisioner,
      },
    );
    expect((await world.look()).verdict).toBe(verdict);
    expect((await world.look({ unread: { nodes: 'forbidden' } })).verdict).toBe('Degraded/Unschedulable');
  });
});

describe('an eviction', () => {
  test.each([0, 1])('of instance %d comes before the HTTP communication issue', async (index) => {
    const world = onNodes();
    world.cluster.status.phase = HTTP_ISSUE;
    expect((await world.look()).finding.cause).toBe('NetworkBlocked');
    const message = 'The node was low on resource: ephemeral-storage.';
    world.pods[index].status = { ...make.ended('postgres', 137, ago(10)), reason: 'Evicted', message };
    expect((await world.look()).findings).toMatchObject([
      { cause: 'Evicted', evidence: [{ text: message }] },
    ]);
  });
});

describe('a routine drain', () => {
  const CORDONED =
    "0/2 nodes are available: 1 node(s) were unschedulable, 1 node(s) didn't match pod anti-affinity rules.";

  test('raises nothing while the replica stops', async () => {
    const world = onNodes();
    Object.assign(world.pods[1].metadata, { deletionTimestamp: ago(-27), deletionGracePeriodSeconds: 1800 });
    world.pods[1].status.conditions.push({
      type: 'DisruptionTarget',
      status: 'True',
      reason: 'EvictionByEvictionAPI',
    });
    expect((await world.look()).verdict).toBe('Progressing');
  });

  test.each([
    [10, false, 'Progressing'],
    [20, false, 'Degraded/Unschedulable'],
    [60, true, 'Progressing'],
    [180, true, 'Degraded/Unschedulable'],
  ])(
    'a replica that has waited %d minutes, in a maintenance window: %s, is %s',
    async (age, inProgress, verdict) => {
      const world = makePending(onNodes(), 1, CORDONED, age);
      world.cluster.spec.nodeMaintenanceWindow = { inProgress };
      expect((await world.look()).verdict).toBe(verdict);
    },
  );

  test('nor while a cordoned node reboots', async () => {
    const world = loseNode(onNodes(), 1, 10);
    world.nodes[1].spec.unschedulable = true;
    expect((await world.look()).verdict).toBe('Progressing');
  });
});
