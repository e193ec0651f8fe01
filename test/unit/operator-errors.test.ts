// An operator's error is folded into an instance's trouble only if that accounts for it.
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

async function causesWith(world, crashing) {
  world.pods[crashing].status = make.crashLooping({ at: ago(30) });
  return (await world.look()).findings.map(({ cause }) => cause).join(' ');
}

const [PRIMARY, REPLICA] = [0, 1];
const CANNOT_CREATE = 'Unable to create required cluster objects';

test.each([
  [CANNOT_CREATE, 'Service "pg-rw" is invalid: spec.ports[0].nodePort', REPLICA, 'OperatorError CrashLoop'],
  [CANNOT_CREATE, 'Service "pg-rw" is invalid: spec.ports[0].nodePort', PRIMARY, 'CrashLoop OperatorError'],
  [CANNOT_CREATE, 'cannot reach pg-2: connection refused', REPLICA, 'CrashLoop'],
  [CANNOT_CREATE, 'cannot reach pg-20: connection refused', REPLICA, 'OperatorError CrashLoop'],
  ['Cluster is unrecoverable and needs manual intervention', '', PRIMARY, 'CrashLoop'],
])(
  'CloudNativePG: "%s: %s", with instance %d crashing, gives %s',
  async (phase, phaseReason, crashing, causes) => {
    const world = World.serving({ instances: 2 });
    Object.assign(world.cluster.status, { phase, phaseReason });
    expect(await causesWith(world, crashing)).toBe(causes);
  },
);

test.each([
  [
    'could not read Secret PodEnvironmentSecretName: still failing after 3 retries',
    REPLICA,
    'OperatorError CrashLoop',
  ],
  [
    'could not sync pod disruption budget: the server is currently unable',
    REPLICA,
    'OperatorError CrashLoop',
  ],
  ['could not sync roles: could not init db connection', REPLICA, 'OperatorError CrashLoop'],
  ['could not sync roles: could not init db connection', PRIMARY, 'CrashLoop NoLeader'],
  ['could not sync statefulsets: could not recreate pods: pod label wait timeout', REPLICA, 'CrashLoop'],
  [undefined, REPLICA, 'CrashLoop'],
])('Zalando: "%s", with instance %d crashing, gives %s', async (message, crashing, causes) => {
  const world = new ZalandoWorld({ status: 'SyncFailed' });
  if (message) world.event(world.cluster, 'Sync', `Could not sync cluster: ${message}`, 20);
  expect(await causesWith(world, crashing)).toBe(causes);
});
