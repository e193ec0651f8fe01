// A command may be pasted hours after it was printed, when what it would delete has come to hold the data.
import { spawnSync } from 'node:child_process';
import { adviceFor } from '../../shared/core/diagnosis/advice.ts';
import { databaseOf } from '../../shared/core/operators/operators.ts';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

/** What a step deletes when kubectl answers every question with `answer`. */
function deletedBy({ command }, answer) {
  const kubectl = `kubectl() { shift 2; if [ "$1" = delete ]; then echo "$*" >&2; else echo "$ANSWER"; fi; }`;
  const env = { PATH: process.env.PATH, ANSWER: answer };
  return spawnSync('sh', ['-c', `${kubectl}\n${command}`], { env, encoding: 'utf8' }).stderr.trim();
}
const deletingClaims = (steps) => steps.find(({ command }) => command?.includes('delete pvc'));

describe("a replica's copy is deleted only while it is unfinished", () => {
  function joining() {
    const world = World.serving({ instances: 2, running: 1 });
    world.add(make.claim(world.cluster, 'pg-2'), { phase: 'Bound' });
    world.job = world.add(make.job(world.cluster, 'pg-2', 'join'), {});
    return world;
  }

  test('with its Job', async () => {
    const step = deletingClaims((await joining().failJob('').look()).finding.fix);
    expect(deletedBy(step, 'initializing')).toBe('delete job pg-2-join\ndelete pvc pg-2');
    expect(deletedBy(step, 'ready')).toBe('');
  });

  test('after the primary has got its pod back', async () => {
    const world = joining();
    world.remove(world.pods[0]);
    const step = deletingClaims((await world.look()).finding.fix);
    expect(deletedBy(step, 'initializing')).toBe('delete pvc pg-2');
    expect(deletedBy(step, 'ready')).toBe('');
  });
});

test('a stuck Backup is deleted only while it has not moved on', async () => {
  const world = World.serving();
  const backup = {
    kind: 'Backup',
    metadata: { namespace: 'db', name: 'nightly' },
    spec: { cluster: { name: 'pg' } },
  };
  world.add({ apiVersion: 'postgresql.cnpg.io/v1', ...backup }, { phase: 'pending' }, 300);
  const step = (await world.look()).finding.fix.at(-1);
  expect(deletedBy(step, 'pending')).toBe('delete backups.postgresql.cnpg.io nightly');
  expect(deletedBy(step, 'completed')).toBe('');
});

describe('under Zalando', () => {
  test('a claim that has no volume is deleted only while it has none', () => {
    const world = new ZalandoWorld();
    world.claims[1].status.phase = 'Pending';
    const database = databaseOf(world.snapshot());
    const [step] = database.recipes.replaceClaims(database.instances[1], database);
    expect(deletedBy(step, 'Pending')).toBe('delete pvc/pgdata-pg-1 pod/pg-1 --ignore-not-found');
    expect(deletedBy(step, 'Bound')).toBe('');
    expect(step.risk).toBe('destructive');
  });

  test("a damaged replica's volume is deleted only while the same member leads", () => {
    const world = new ZalandoWorld();
    world.pods[1].status = make.crashLooping({ at: ago(20) });
    const database = databaseOf(world.snapshot());
    const step = deletingClaims(
      adviceFor({ cause: 'DataDirectoryDamaged' }, database.instances[1], database),
    );
    const members = (...roles) =>
      roles.map((role, index) => `| pg-${index}   | 10.0.0.${index} | ${role} | running | 2 |`).join('\n');
    for (const leader of ['Leader', 'Standby Leader'])
      expect(deletedBy(step, members(leader, 'Replica'))).toContain('delete pvc/pgdata-pg-1');
    expect(deletedBy(step, members('Replica', 'Leader'))).toBe('');
    expect(deletedBy(step, members('Replica', 'Replica'))).toBe('');
  });
});
