import { conclude } from '../../shared/core/diagnosis/conclude.ts';
import { rank } from '../../shared/core/diagnosis/rank/rank.ts';
import { GENERAL_RULES } from '../../shared/core/diagnosis/rules/general.ts';
import { runRules } from '../../shared/core/diagnosis/run-rules.ts';
import { databaseOf } from '../../shared/core/operators/operators.ts';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

function archivingFails(world) {
  const condition = {
    type: 'ContinuousArchiving',
    status: 'False',
    message: 'exit status 4',
    lastTransitionTime: ago(60),
  };
  world.cluster.status.conditions = [condition];
}

/** The primary and a replica crash, another replica is late, the operator fails, and so does archiving. */
function inEveryTier() {
  const world = World.serving({ instances: 3 });
  world.pods[0].status = make.crashLooping({ at: ago(30) });
  world.pods[1].status = make.running('postgres', ago(30), { ready: false });
  world.pods[2].status = make.crashLooping({ at: ago(30), exitCode: 137, reason: 'OOMKilled' });
  Object.assign(world.cluster.status, {
    phase: 'Unable to create required cluster objects',
    phaseReason: 'no',
  });
  archivingFails(world);
  return world;
}

test('each finding says why it stands where it does', async () => {
  const { findings, rankings } = await inEveryTier().look();
  expect(findings.map(({ cause }, index) => [cause, rankings[index].stage, rankings[index].because])).toEqual(
    [
      ['CrashLoop', 'crash', expect.stringMatching(/^The primary's own trouble comes first/)],
      ['OperatorError', 'operator error', expect.stringMatching(/^Trouble with the whole database/)],
      ['OutOfMemory', 'crash', expect.stringMatching(/^A replica's trouble/)],
      ['InstancesNotReady', 'unexplained', expect.stringMatching(/^A replica that is late/)],
      [
        'ArchivingFailing',
        'archiving',
        expect.stringMatching(/^What does not keep the database from serving/),
      ],
    ],
  );
});

test('the order in which the rules run changes nothing', async () => {
  const database = databaseOf(await inEveryTier().observe());
  const [forwards, backwards] = [GENERAL_RULES, GENERAL_RULES.toReversed()].map(
    (rules) =>
      conclude(database, rank(runRules(rules, database, {}), database), [], { prefix: '' }).diagnosis,
  );
  expect(forwards.findings).toHaveLength(5);
  expect(backwards).toEqual(forwards);
});

test('a symptom elsewhere in the database is named beside its root', async () => {
  const world = World.serving();
  world.pods[0].status = make.crashLooping({ at: ago(30), exitCode: 4 });
  archivingFails(world);
  const { verdict, rankings } = await world.look();
  expect(verdict).toBe('Down/ArchivingFailing');
  expect(rankings[0].folded).toEqual([
    {
      cause: 'DiskFull',
      object: { kind: 'Pod', name: 'pg-1' },
      because: 'WAL that cannot be archived fills the disk',
    },
  ]);
});

test('so is a symptom on the same instance', async () => {
  const world = World.serving();
  world.pods[0].status = { ...make.crashLooping({ at: ago(30) }), reason: 'Evicted' };
  const { verdict, rankings } = await world.look();
  expect(verdict).toBe('Down/Evicted');
  expect(rankings[0].folded).toMatchObject([
    { cause: 'CrashLoop', because: 'another finding on the instance explains it' },
  ]);
});
