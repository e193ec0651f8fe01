// Advice names the settings and commands of the database's own operator only.
import { adviceFor } from '../../shared/core/diagnosis/advice.ts';
import { databaseCause } from '../../shared/core/model/causes.ts';
import { databaseOf } from '../../shared/core/operators/operators.ts';
import { World } from '../harness/support/world.ts';
import { ZalandoWorld } from '../harness/support/zalando.ts';

const OF_CNPG =
  /cnpg|serverName|destinationPath|spec\.(?:storage|walStorage|plugins|postgresUID|affinity|imagePullSecrets|inheritedMetadata)/;
const OF_ZALANDO = /zalan|spilo|patroni|spec\.(?:volume|sidecars|clone|nodeAffinity|podAnnotations)/i;

test.each([
  ['CloudNativePG', () => World.serving({ instances: 2 }), OF_CNPG, OF_ZALANDO],
  ['Zalando', () => new ZalandoWorld(), OF_ZALANDO, OF_CNPG],
])('for %s, whatever the cause', (_, build, own, foreign) => {
  const database = databaseOf(build().snapshot());
  const advice = databaseCause.options.flatMap((cause) =>
    database.instances.flatMap((instance) => adviceFor({ cause }, instance, database)),
  );
  const texts = [...advice, ...database.logs.signatures.map(({ advice }) => advice)].map((each) =>
    JSON.stringify(each ?? ''),
  );
  expect(texts.filter((text) => foreign.test(text))).toEqual([]);
  expect(texts.filter((text) => own.test(text)).length).toBeGreaterThan(5);
});

test('a new pull secret is named beside those that the Cluster has', () => {
  const database = databaseOf(World.serving({ imagePullSecrets: [{ name: 'mirror' }] }).snapshot());
  const namesWith = (pullSecret) => database.recipes.patchFor({ pullSecret }, database).imagePullSecrets;
  expect(namesWith('pg-registry')).toEqual([{ name: 'mirror' }, { name: 'pg-registry' }]);
  expect(namesWith('mirror')).toEqual([{ name: 'mirror' }]);
});
