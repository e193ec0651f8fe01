// After a failover to timeline 2, which volumes may be given up.
import { configSchema } from '../../shared/platform/config/schema.ts';
import { candidatesIn, contextOf } from '../../shared/core/rebuild/candidate.ts';
import { failing, GUARDS, runGuards } from '../../shared/core/rebuild/guards.ts';
import * as make from '../harness/support/objects.ts';
import { ago, World } from '../harness/support/world.ts';

const { postgres, program, manager } = make.logLine;
const settings = configSchema.parse({});
const PROMOTED = 60;
const WAL_REMOVED = postgres(
  'FATAL',
  'could not receive data from WAL stream: ERROR: requested WAL segment 000000020000000000000003 has already been removed',
);
const OTHER_ERRORS = {
  'removed WAL': WAL_REMOVED,
  'no valid checkpoint': postgres('PANIC', 'could not locate a valid checkpoint record'),
  'a torn control file': postgres('FATAL', 'incorrect checksum in control file'),
  'a lost control file': make.LOST_CONTROL_FILE,
};
const DIVERGED = {
  'a fork before its recovery point': postgres(
    'LOG',
    'new timeline 2 forked off current database system timeline 1 before current recovery point 0/5000A28',
  ),
  'a timeline that is no child': postgres(
    'FATAL',
    "requested timeline 2 is not a child of this server's history",
  ),
  'a starting point off the history': postgres(
    'FATAL',
    "could not start WAL streaming: ERROR: requested starting point 0/5000000 on timeline 1 is not in this server's history",
  ),
  'a rewind that fails': program(
    'pg_rewind',
    'pg_rewind: error: could not find previous WAL record at 0/3000028',
  ),
  "the manager's word on a rewind": manager('Failed to execute pg_rewind', 'exit status 1'),
};

/** Times are minutes ago. By default pg-2 and its claim are a day old, and it was ready until half an hour ago. */
async function objectors(log, { claim, pod, unready = 30, initialized, change, ...waiver } = {}) {
  const world = World.serving({ instances: 3 });
  const [, replica] = world.pods;
  const { status } = world.cluster;
  Object.assign(status, { timelineID: 2, currentPrimaryTimestamp: ago(PROMOTED) });
  replica.status = make.crashLooping({ at: ago(unready) });
  if (initialized)
    replica.status.conditions.push({
      type: 'Initialized',
      status: 'True',
      lastTransitionTime: ago(initialized),
    });
  if (pod) replica.metadata.creationTimestamp = ago(pod);
  const volume = world.objects.find(({ kind, metadata }) => kind !== 'Pod' && metadata.name === 'pg-2');
  if (claim) volume.metadata.creationTimestamp = ago(claim);
  world.logs['pg-2'] = log;
  change?.(status);
  const [, candidate] = candidatesIn(contextOf(await world.observe(), settings));
  return failing(runGuards(GUARDS, { ...candidate, ...waiver })).map(({ name }) => name);
}

const FOLLOWED = {
  'it was ready after the promotion': {},
  'its claim was made after the promotion': { claim: 40, pod: 30 },
  'a pod made after the promotion was ready': { pod: 50, initialized: 49 },
  'an earlier pod was seen to follow': { pod: 30, followedPromotion: Date.parse(ago(PROMOTED)) },
};
const DOUBTFUL = {
  'it was last ready before the promotion': { unready: 61 },
  'it passed for ready for some seconds after the promotion': { unready: 59.3 },
  'its pod is younger than the promotion and was never ready': { pod: 30.1, initialized: 29.9 },
  'its pod is younger than the promotion and tells no more': { pod: 40 },
  'its pod waited for a node through the promotion and was never ready': { pod: 61, initialized: 29.9 },
  'an earlier pod followed only the promotion before': { pod: 30, followedPromotion: Date.parse(ago(600)) },
  'it last reported timeline 1': {
    change: (status) => (status.instancesReportedState = { 'pg-2': { timeLineID: 1 } }),
  },
  'the promotion has no time': { change: (status) => delete status.currentPrimaryTimestamp },
};

describe.each(Object.entries(OTHER_ERRORS))('a replica with %s', (_, log) => {
  test.each(Object.entries(FOLLOWED))('is rebuilt if %s', async (_, history) => {
    expect(await objectors(log, history)).toEqual([]);
  });

  test.each(Object.entries(DOUBTFUL))(
    'is kept if %s, unless a person accepts the loss',
    async (_, history) => {
      expect(await objectors(log, history)).toEqual(['no-unique-data']);
      expect(await objectors(log, { ...history, discardsCommits: true })).toEqual([]);
    },
  );
});

describe.each(Object.entries(DIVERGED))('a log that shows %s', (_, line) => {
  test.each(Object.entries(FOLLOWED))('keeps the volume even if %s', async (_, history) => {
    expect(await objectors(line, history)).toEqual(['no-unique-data']);
    expect(await objectors(line, { ...history, discardsCommits: true })).toEqual([]);
  });

  test.each(Object.entries(OTHER_ERRORS))('keeps the volume before or after %s', async (_, other) => {
    expect(await objectors(`${line}\n${other}`)).toEqual(['no-unique-data']);
    expect(await objectors(`${other}\n${line}`)).toEqual(['no-unique-data']);
  });
});

test('nobody can give up a volume that holds another database', async () => {
  const log = postgres('FATAL', 'database system identifier differs between the primary and standby');
  expect(await objectors(log, { discardsCommits: true })).toEqual(['no-unique-data']);
});

test('accepting the loss waives no other guard', async () => {
  const change = (status) => (status.targetPrimary = 'pg-3');
  expect(await objectors(WAL_REMOVED, { unready: 61, change, discardsCommits: true })).toEqual([
    'no-handover',
  ]);
});

test('a promotion whose time cannot be read stops a rebuild', async () => {
  const change = (status) =>
    Object.assign(status, { timelineID: undefined, currentPrimaryTimestamp: 'noon' });
  expect(await objectors(WAL_REMOVED, { change })).toEqual(['readable']);
});

test('a replica that was rewound, and then followed the primary, is rebuilt', async () => {
  const rewind = ['servers diverged at WAL location 0/5000000 on timeline 1', 'Done!'].map((line) =>
    program('pg_rewind', `pg_rewind: ${line}`),
  );
  expect(await objectors([...rewind, WAL_REMOVED].join('\n'))).toEqual([]);
  expect(await objectors([rewind[0], WAL_REMOVED].join('\n'))).toEqual(['no-unique-data']);
});
