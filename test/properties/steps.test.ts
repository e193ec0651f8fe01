// What holds for every step of every fix: for the saved cases, and for every wording in every state of a database.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { savedSource } from '../../cli/dump/source.ts';
import { adviceFor } from '../../shared/core/diagnosis/advice.ts';
import { parseQuantity } from '../../shared/core/diagnosis/quota/quantity.ts';
import { recogniseRefusal } from '../../shared/core/diagnosis/refusals.ts';
import { examine } from '../../shared/core/examine.ts';
import { CAUSES } from '../../shared/core/model/causes.ts';
import { databaseOf } from '../../shared/core/operators/operators.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { casesIn } from '../harness/cases/cases.ts';
import { ROOT } from '../harness/support/cli.ts';
import { recognise } from '../harness/support/logs.ts';
import * as make from '../harness/support/objects.ts';
import { WORDINGS } from '../harness/support/wordings.ts';
import { ago, World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

const FIXTURES = join(ROOT, 'test/fixtures');
/** Each would print INJECTED if a shell took it for more than text. */
const HOSTILE = ["x'; echo INJECTED; '", '$(echo INJECTED >&3)', 'x; echo INJECTED', '`echo INJECTED >&3`'];

const BARMAN = { name: 'barman-cloud.cloudnative-pg.io' };
const crashed = (world, index) => {
  world.pods[index].status = make.crashLooping({ at: ago(20) });
  return world;
};
const specWith = (text) => ({
  imageName: text,
  storage: { size: '10Gi', storageClass: text },
  tablespaces: [{ name: text, storage: { size: '1Gi' } }],
  plugins: [{ ...BARMAN, parameters: { barmanObjectName: text, serverName: text } }],
  postgresql: { shared_preload_libraries: [text] },
  externalClusters: [{ name: text, plugin: { ...BARMAN, parameters: { barmanObjectName: text } } }],
  bootstrap: { recovery: { source: text, owner: text, secret: { name: 's3' } } },
});
const WORLDS = {
  'a first Job': () => World.bootstrapping(),
  'a restore': () => World.bootstrapping({ role: 'full-recovery', ...specWith('store') }),
  'a lone primary': () => crashed(World.serving({ instances: 1, backup: { barmanObjectStore: {} } }), 0),
  'a replica': () => crashed(World.serving({ instances: 3, walStorage: { size: '2Gi' } }), 1),
  Zalando: () => new ZalandoWorld(),
  ...Object.fromEntries(
    HOSTILE.map((text) => [
      `a spec with ${text}`,
      () => crashed(World.serving({ instances: 1, ...specWith(text) }), 0),
    ]),
  ),
};
const REFUSALS = [
  'secret "creds" not found',
  "couldn't find key password in Secret db/creds",
  'RuntimeClass "kata" not found',
  'failed quota: team: must specify limits.cpu,requests.memory',
  'maximum memory usage per Container is 512Mi, but limit is 1Gi',
  'violates PodSecurity "restricted:latest"',
];

/** The line as it is, with each hostile text in place of what it quotes, and with one at its end. */
const variantsOf = (line) => [
  line,
  ...HOSTILE.map((text) => `${line.replace(/"[^"]*"/g, () => `"${text}"`)}${text}`),
];

const fixes = [];

beforeAll(async () => {
  const config = configSchema.parse({});
  const folders = readdirSync(FIXTURES).map((name) => join(FIXTURES, name));
  for (const folder of folders.filter((each) => existsSync(join(each, 'expected.json'))))
    for (const { name, path, expected } of casesIn(folder)) {
      const { snapshots, reader } = await savedSource([path], Date.parse(expected.at), config);
      const { diagnosis, snapshot } = await examine(snapshots[0], reader, config);
      for (const { cause, fix } of diagnosis.findings)
        fixes.push({ where: `${name}: ${cause}`, fix, snapshot });
    }

  for (const [state, build] of Object.entries(WORLDS)) {
    const snapshot = build().snapshot();
    const database = databaseOf(snapshot);
    const instance = database.instances.find(({ ready }) => !ready) ?? database.instances[0];
    for (const [cause, during, log] of WORDINGS) {
      // A rule of their own speaks for these.
      if (
        ['NoLeader', 'BackupFailed', 'ReplicationBroken'].includes(cause) ||
        (CAUSES[cause].stopsArchiving === undefined && during === 'archive')
      )
        continue;
      const { advice } = recognise(log.split('\n'), during)?.signature ?? {};
      for (const line of variantsOf(log))
        fixes.push({
          where: `${state}: ${line}`,
          fix: adviceFor({ cause, advice, line }, instance, database),
          snapshot,
        });
    }
    for (const line of REFUSALS.flatMap(variantsOf)) {
      const { fix } = recogniseRefusal(line, database) ?? {};
      if (fix) fixes.push({ where: `${state}: ${line}`, fix, snapshot });
    }
  }
});

const stepsWhere = (isWrong) => [
  ...new Set(
    fixes.flatMap(({ fix, ...context }) =>
      fix.filter((step) => isWrong(step, context)).map(({ text, command }) => `${text} ${command ?? ''}`),
    ),
  ),
];

/** The arguments that each command gives to kubectl and pgwhy, as a real shell splits them. */
function callsOf(commands) {
  const stubs = ['kubectl', 'pgwhy'].map(
    (name) => `${name}() { printf '%s\\037' ${name} "$@" >&3; echo >&3; }`,
  );
  const script = [
    ...stubs,
    'test() { :; }',
    'exec 3>&1',
    ...commands.map((command) => `{ ${command}\n} </dev/null`),
  ];
  const output = execFileSync('sh', { input: script.join('\n'), encoding: 'utf8', stdio: 'pipe' });
  return output.split('\n').flatMap((line) => (line ? [line.split('\x1f').slice(0, -1)] : []));
}

function patchesIn({ command = '' }) {
  return [...command.matchAll(/ -p '((?:[^']|'\\''|'"\$\(.*?\)"')*)'(?= |$)/g)].map(([, json]) =>
    JSON.parse(json.replace(/'"\$\(.*?\)"'/g, 'computed').replaceAll("'\\''", "'")),
  );
}

test('there are steps to look at', () => {
  expect(stepsWhere(({ command }) => command).length).toBeGreaterThan(100);
});

test('every step has a risk, which its command bears out', () => {
  expect(stepsWhere(({ risk }) => !['read', 'change', 'disruptive', 'destructive'].includes(risk))).toEqual(
    [],
  );
  const writes = / (?:patch|delete|create|replace|annotate|label|taint|scale|uncordon|reinit|restart) /;
  const deletesData =
    / delete pvc| replace --force|unrecoverable=true| reinit |^pgwhy rebuild (?!.*--dry-run)/;
  const onlyReads = /^kubectl (?:-n \S+ )?(?:get|describe|logs) [^|&]*$/;
  expect(stepsWhere(({ risk, command = '' }) => risk === 'read' && writes.test(command))).toEqual([]);
  expect(stepsWhere(({ risk, command = '' }) => risk !== 'read' && onlyReads.test(command))).toEqual([]);
  expect(stepsWhere(({ risk, command = '' }) => risk !== 'destructive' && deletesData.test(command))).toEqual(
    [],
  );
});

test('no step opens an editor, or prints a value that was not there', () => {
  expect(stepsWhere(({ text, command }) => /kubectl.* edit /.test(`${text} ${command ?? ''}`))).toEqual([]);
  expect(
    stepsWhere(({ text, command }) => /undefined|NaN|\[object/.test(`${text} ${command ?? ''}`)),
  ).toEqual([]);
});

test('every command runs in a shell as printed, and calls nothing but kubectl and pgwhy', () => {
  const printed = fixes.flatMap(({ fix }) => fix.flatMap(({ command }) => command ?? []));
  // Of a loop that waits, one turn.
  const loop = /^for try in \$\(seq \d+\); do (.*) \| grep -vx [\w-]+ && break; sleep 5; done$/;
  const commands = [...new Set(printed.map((command) => command.replace(loop, '$1')))];
  // Outside quotes, a placeholder would be a redirection.
  expect(commands.filter((command) => /[<>`;]/.test(command.replace(/'[^']*'|\\'|"[^"]*"/g, '')))).toEqual(
    [],
  );
  // One at a time within a pipe, so that their lines do not mingle.
  const calls = callsOf(commands.map((command) => command.replace(/ \| (?=kubectl )/g, ' >/dev/null; ')));
  expect(calls.length).toBeGreaterThanOrEqual(commands.length);
  expect(calls.filter(([program]) => program !== 'kubectl' && program !== 'pgwhy')).toEqual([]);
  for (const call of calls.filter((args) => args.includes('patch')))
    expect(JSON.parse(call[call.indexOf('-p') + 1])).toBeInstanceOf(Object);
});

test('no patch is one that the webhook refuses', () => {
  const shrinks = (size, present) => (parseQuantity(size) ?? Infinity) < (parseQuantity(present) ?? 0n);
  const isRefused = ({ spec = {} }, { resource, claims }, command) => {
    const { requests, limits } = resource.spec.resources ?? {};
    const exceeds = (kind) =>
      shrinks(
        spec.resources?.limits?.[kind] ?? limits?.[kind],
        spec.resources?.requests?.[kind] ?? requests?.[kind],
      );
    return (
      'postgresUID' in spec ||
      'postgresGID' in spec ||
      /:latest$/.test(spec.imageName) ||
      ['storage', 'walStorage'].some((field) => shrinks(spec[field]?.size, resource.spec[field]?.size)) ||
      // Zalando's operator compares the size with the claims', and not with the earlier spec's.
      claims.some((claim) => shrinks(spec.volume?.size, claim.spec.resources?.requests?.storage)) ||
      claims.some(
        (claim) =>
          command.includes(` ${claim.metadata.name} `) &&
          shrinks(spec.resources?.requests?.storage, claim.spec.resources?.requests?.storage),
      ) ||
      (!JSON.stringify(spec).includes('<') && ['cpu', 'memory'].some(exceeds))
    );
  };
  expect(
    stepsWhere((step, { snapshot }) =>
      patchesIn(step).some((patch) => isRefused(patch, snapshot, step.command)),
    ),
  ).toEqual([]);
  expect(stepsWhere(({ text }) => /(?:change|set|match)[^.]*postgres[UG]ID/i.test(text))).toEqual([]);
});

test('every fix changes something, or says to change nothing', () => {
  const isIdle = ({ fix }) => fix.every(({ risk, text }) => risk === 'read' && !/^Change nothing/.test(text));
  expect([...new Set(fixes.filter(isIdle).map(({ where }) => where))]).toEqual([]);
});

test('no fix begins with an alternative, or gives a command twice', () => {
  const repeats = (fix) => {
    const commands = fix.flatMap(({ command }) => command ?? []);
    return new Set(commands).size < commands.length;
  };
  const wrong = fixes.filter(({ fix }) => /^Or[ ,]/.test(fix[0]?.text) || repeats(fix));
  expect(wrong.map(({ where }) => where)).toEqual([]);
});
