// The saved cases, with secrets planted in them or with names that look like secrets.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { savedSource } from '../../cli/dump/source.ts';
import { examinationReport } from '../../cli/report.ts';
import { examine } from '../../shared/core/examine.ts';
import { trimPart, trimResource } from '../../shared/core/snapshot/trim.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { logLine, waiting } from '../harness/support/objects.ts';
import { plantings } from '../harness/support/secrets.ts';
import { ago, World } from '../harness/support/world.ts';
import { parse } from '../harness/support/yaml.ts';

const settings = configSchema.parse({});
const CASES = `${ROOT}/test/fixtures/cases`;
const expected = JSON.parse(readFileSync(`${CASES}/expected.json`, 'utf8'));
const scratch = mkdtempSync(join(tmpdir(), 'pgwhy-redaction-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const filesOf = (name) =>
  readdirSync(`${CASES}/${name}`, { recursive: true })
    .filter((path) => statSync(`${CASES}/${name}/${path}`).isFile())
    .map((path) => [path, readFileSync(`${CASES}/${name}/${path}`, 'utf8')]);

function save(files) {
  const folder = mkdtempSync(join(scratch, 'case-'));
  for (const [path, text] of files) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

describe('names that look like secrets', () => {
  // The database, its namespace, its volumes' class, Secrets and nodes, as the cases spell them.
  const NAMES = [
    /(?<![\w-])(?:acid-)?pg(?![\w])|(?<=pgdata-)acid-pg/g,
    /(?<![\w-])db(?![\w-])/g,
    /\bstandard\b/g,
    /\bcnpg-pull-secret\b/g,
    /(?<![\w-])node(?=-[\dpz]\b)/g,
  ];
  const LOOK_ALIKES = [
    'xoxb-prod',
    'xoxp-2026',
    'tls-secret',
    'db-password',
    'api-token',
    'app-pass',
    'my-bearer',
    'aws-access-key',
    'client-secret',
    'x-authorization',
    'slow-statement',
  ];

  async function diagnosisWith(name, names) {
    const rename = (text) =>
      NAMES.reduce((rest, pattern, index) => rest.replace(pattern, `<<${index}>>`), text).replace(
        /<<(\d)>>/g,
        (_, index) => names[index],
      );
    const folder = save(filesOf(name).map((file) => file.map(rename)));
    const source = await savedSource([folder], Date.parse(expected[name].at), settings);
    const reports = await Promise.all(
      source.snapshots.map((snapshot) => examine(snapshot, source.reader, settings)),
    );
    return reports.map(examinationReport);
  }

  test.each(Object.keys(expected))('change nothing else in the diagnosis of %s', async (name) => {
    await fc.assert(
      fc.asyncProperty(fc.shuffledSubarray(LOOK_ALIKES, { minLength: 5, maxLength: 5 }), async (names) => {
        // Of the same length, so that messages are clipped at the same places.
        const harmless = names.map((each) => each.replace(/[aeiou]/g, 'z'));
        const [suspect, control] = [await diagnosisWith(name, names), await diagnosisWith(name, harmless)];
        const restored = harmless.reduce(
          (text, each, index) => text.replaceAll(each, names[index]),
          JSON.stringify(control),
        );
        expect(suspect).toEqual(JSON.parse(restored));
        expect(expected[name].health).toContain(suspect[0].health);
      }),
      { seed: 1, numRuns: 4, endOnFailure: true },
    );
  });

  test.each(['xoxb-1234567890-prod', `md5${'0a'.repeat(16)}`])(
    '%s is kept in every field that holds a name',
    (name) => {
      const metadata = {
        name,
        namespace: name,
        uid: 'u',
        labels: { 'cnpg.io/cluster': name, 'job-name': name },
        ownerReferences: [{ kind: 'Cluster', name }],
      };
      const annotations = { 'cnpg.io/fencedInstances': JSON.stringify([name, `${name}-2`]) };
      const containers = [{ name, image: `${name}/db-password:v16` }];
      const objects = {
        pods: { metadata, spec: { nodeName: name, priorityClassName: name, containers } },
        claims: {
          metadata: { ...metadata, annotations: { 'volume.kubernetes.io/selected-node': name } },
          spec: { storageClassName: name },
        },
        events: { metadata: { namespace: name, uid: 'u' }, involvedObject: { kind: 'Pod', name } },
        statefulSets: { metadata, spec: {}, status: { updateRevision: name } },
      };
      for (const [part, object] of Object.entries(objects))
        expect(trimPart(part, object)).toMatchObject(object);
      const cluster = {
        metadata: { ...metadata, annotations },
        spec: { storage: { storageClass: name }, replica: { primary: name, self: name } },
      };
      expect(trimResource('cnpg', cluster)).toMatchObject(cluster);
      const clone = { metadata, spec: { clone: { cluster: name } } };
      expect(trimResource('zalando', clone)).toMatchObject(clone);
    },
  );

  test.each(LOOK_ALIKES)(
    'a volume named %s whose Secret is missing keeps its cause and its quote',
    async (name) => {
      const message = `MountVolume.SetUp failed for volume "${name}" : secret "${name}" not found`;
      const world = World.bootstrapping();
      world.event(
        world.attempt(waiting('initdb', 'PodInitializing', undefined, ago(30))),
        'FailedMount',
        message,
      );
      expect((await world.look()).finding).toMatchObject({
        cause: 'MissingReference',
        evidence: [{ text: message }],
      });
    },
  );
});

describe('`diagnose -f` prints no part of a secret from', () => {
  const editing = (edit) => (name, text) =>
    filesOf(name).map(([path, content]) => {
      if (!path.startsWith('objects.')) return [path, content];
      const list = parse(content);
      for (const object of list.items) edit(object, text);
      return ['objects.json', JSON.stringify(list)];
    });

  test.each([
    [
      'a log',
      'healthy-phase-zero-ready',
      (name, text) =>
        filesOf(name).map(([path, content]) => [
          path,
          path.startsWith('logs') ? logLine.postgres('FATAL', text) : content,
        ]),
    ],
    [
      'an Event',
      'recorded-webhook-down',
      editing((object, text) => {
        if (object.kind === 'Event')
          object.message = `admission webhook "a.example" denied the request: ${text}`;
      }),
    ],
    [
      'a condition',
      'archive-forbidden',
      editing((object, text) => {
        for (const condition of object.status?.conditions ?? [])
          if (condition.type === 'ContinuousArchiving') condition.message = text;
      }),
    ],
    [
      'a phase reason',
      'unknown-plugin',
      editing((object, text) => {
        if (object.kind === 'Cluster') object.status.phaseReason = text;
      }),
    ],
  ])('%s', async (_, name, plant) => {
    // Each form goes into a namespace of its own, so that one run covers them all.
    const texts = plantings('hunter2');
    const files = texts.flatMap((text, index) =>
      plant(name, `planted-${index}: ${text}`).map(([path, content]) => [
        `ns${index}/${path}`,
        content
          .replace(/"namespace": ?"[^"]+"/g, `"namespace":"ns${index}"`)
          .replace(/"uid": ?"/g, `$&${index}-`),
      ]),
    );
    const folder = save(files);
    for (const format of ['text', 'json']) {
      const { stdout, stderr } = await pgwhy([
        'diagnose',
        '-A',
        '-f',
        folder,
        '--at',
        expected[name].at,
        '-o',
        format,
      ]);
      expect(stdout + stderr).not.toContain('hunter2');
      if (format === 'json') expect(new Set(stdout.match(/planted-\d+/g)).size).toBe(texts.length);
    }
  });
});
