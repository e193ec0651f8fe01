// What holds for any input. The saved cases are the raw material, and the seed is fixed.
import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { slotsOf } from '../../cli/dump/kinds.ts';
import { Catalog } from '../../forwarder/catalog.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { diagnosis as diagnosisSchema } from '../../shared/core/model/diagnosis.ts';
import { diagnose } from '../../shared/core/diagnose.ts';
import { assemble } from '../../shared/core/snapshot/assemble.ts';
import { PARTS } from '../../shared/core/snapshot/parts.ts';
import { snapshotSchema } from '../../shared/core/snapshot/schema.ts';
import { ROOT } from '../harness/support/cli.ts';
import { parse } from '../harness/support/yaml.ts';

const settings = configSchema.parse({});
const folder = `${ROOT}/test/fixtures/cases`;
const cases = Object.entries(JSON.parse(readFileSync(`${folder}/expected.json`, 'utf8'))).map(
  ([name, { at }]) => ({
    name,
    at,
    objects: readdirSync(`${folder}/${name}`)
      .filter((file) => file.startsWith('objects.'))
      .flatMap((file) => parse(readFileSync(`${folder}/${name}/${file}`, 'utf8')).items),
  }),
);
// A counterexample names its case rather than printing it.
const anyCase = fc.constantFrom(
  ...cases.map((saved) => ({ ...saved, [fc.toStringMethod]: () => saved.name })),
);
const holds = (property, numRuns = 300) => fc.assert(property, { seed: 20261102, numRuns });
const isDatabase = ({ kind }) => kind === 'Cluster' || kind === 'postgresql';

function snapshotsOf(objects, observedAt, unread = {}) {
  const catalog = new Catalog(settings.operators);
  for (const object of objects) catalog.put(slotsOf(object)[0], object);
  return catalog.databases().flatMap(([key]) => {
    const found = catalog.objectsOf(key);
    const observation = {
      observedAt,
      unread: { nodes: 'forbidden', ...unread, ...found?.unread },
      witnessed: {},
    };
    return found ? [assemble(found.objects, observation)] : [];
  });
}

const known = (objects) => objects.filter((object) => slotsOf(object).length > 0);

function diagnosisOf({ objects: own, at }, objects) {
  const { uid } = own.find(isDatabase).metadata;
  const snapshot = snapshotsOf(known(objects), at).find(({ resource }) => resource.metadata.uid === uid);
  return diagnose(snapshot, settings).diagnosis;
}

/** Every place in the objects, as its parent and its key. */
function placesIn(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

const oddValue = fc.oneof(
  fc.constantFrom(
    undefined,
    null,
    '',
    0,
    -1,
    1e9,
    [],
    {},
    'True',
    'False',
    'Failed',
    'Pending',
    'pg-2',
    'constructor',
  ),
  fc.constantFrom('0001-01-01T00:00:00Z', '9999-12-31T23:59:59Z', '2026-11-02T10:00:00Z'),
  fc.string(),
  fc.jsonValue({ maxDepth: 1 }),
);

test('diagnosis never throws, whatever is changed, missing or unread', () => {
  const changes = fc.array(fc.tuple(fc.nat(), oddValue), { maxLength: 12 });
  holds(
    fc.property(
      anyCase,
      changes,
      fc.subarray(PARTS),
      fc.integer({ min: -1e10, max: 1e10 }),
      (saved, edits, blind, shift) => {
        const objects = structuredClone(known(saved.objects));
        const places = objects.flatMap(placesIn).filter(([, key]) => key !== 'kind' && key !== 'apiVersion');
        for (const [index, value] of edits) {
          const [parent, key] = places[index % places.length];
          parent[key] = structuredClone(value);
        }
        const at = new Date(Date.parse(saved.at) + shift).toISOString();
        for (const snapshot of snapshotsOf(
          objects,
          at,
          Object.fromEntries(blind.map((name) => [name, 'forbidden'])),
        )) {
          // A function diagnoses what it has parsed from the bus, and must agree with the forwarder.
          const received = snapshotSchema.parse(JSON.parse(JSON.stringify(snapshot)));
          const { diagnosis } = diagnose(snapshot, settings);
          diagnosisSchema.parse(diagnosis);
          expect(diagnose(received, settings).diagnosis).toEqual(diagnosis);
        }
      },
    ),
    Number(process.env.PGWHY_PROPERTY_RUNS ?? 1000),
  );
});

test('the order of the objects changes nothing', () => {
  const shuffled = anyCase.chain((saved) =>
    fc.tuple(fc.constant(saved), fc.shuffledSubarray(saved.objects, { minLength: saved.objects.length })),
  );
  holds(
    fc.property(shuffled, ([saved, objects]) => {
      expect(diagnosisOf(saved, objects)).toEqual(diagnosisOf(saved, saved.objects));
    }),
  );
});

test("another database's objects change nothing, be it a neighbour with a similar name or a namesake elsewhere", () => {
  holds(
    fc.property(anyCase, anyCase, fc.boolean(), (saved, other, isNeighbour) => {
      const home = saved.objects.find(isDatabase).metadata.namespace;
      const { name } = other.objects.find(isDatabase).metadata;
      // A quota is the namespace's, and rightly counts for all its databases.
      const text = JSON.stringify(other.objects.filter(({ kind }) => kind !== 'ResourceQuota'))
        .replaceAll('"uid":"', '"uid":"other-')
        .replace(/"namespace":"[^"]*"/g, `"namespace":"${isNeighbour ? home : 'elsewhere'}"`)
        .replace(new RegExp(`(?<="|pgdata-)${name}(?=["-])`, 'g'), isNeighbour ? `${name}-9` : name);
      expect(diagnosisOf(saved, [...JSON.parse(text), ...saved.objects])).toEqual(
        diagnosisOf(saved, saved.objects),
      );
    }),
  );
});

test('a secret planted in variables, annotations, arguments or messages reaches no snapshot', () => {
  const secret = fc.stringMatching(/^[A-Za-z0-9]{12,24}$/).map((text) => `Zq${text}`);
  const wrapping = fc.constantFrom(
    (text) => `host=db password=${text} user=app`,
    (text) => `postgres://app:${text}@db:5432/app`,
    (text) => `https://bucket.example/base?X-Amz-Signature=${text}`,
    (text) => `Authorization: Bearer ${text}`,
  );
  holds(
    fc.property(anyCase, secret, wrapping, (saved, planted, wrap) => {
      const objects = structuredClone(known(saved.objects));
      for (const [parent, key] of objects.flatMap(placesIn)) {
        if (key === 'containers' || key === 'initContainers') {
          for (const container of parent[key]) {
            container.env = [...(container.env ?? []), { name: 'PLAIN', value: planted }];
            container.args = [planted];
          }
        }
        if (key === 'metadata')
          parent[key].annotations = { ...parent[key].annotations, note: planted, status: planted };
        if (key === 'spec') parent[key].env = [{ name: 'PLAIN', value: planted }];
        if (['message', 'phaseReason', 'error'].includes(key)) parent[key] += ` ${wrap(planted)}`;
      }
      const snapshots = snapshotsOf(objects, saved.at);
      expect(snapshots).toHaveLength(1);
      expect(JSON.stringify(snapshots)).not.toContain(planted);
    }),
  );
});
