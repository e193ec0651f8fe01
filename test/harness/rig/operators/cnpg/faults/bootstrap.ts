// The Job that makes the first instance fails.
import type { Fault } from '../../../fault.ts';
import { inLog } from '../../../signs.ts';

const blocked = { kind: 'loud', health: ['Blocked'] };

export const bootstrap: Record<string, Fault> = {
  'bad-locale': {
    truth: 'Created a Cluster whose initdb locale the image lacks.',
    ...blocked,
    cause: ['InvalidConfiguration', 'ImageIncompatible', 'JobFailed'],
    quote: 'xx_XX',
    inject: (db) =>
      db.declare({ bootstrap: { initdb: { localeCollate: 'xx_XX.UTF-8', localeCType: 'xx_XX.UTF-8' } } }),
    shows: inLog(/invalid locale name/),
    values: () => ({ LOCALE: 'C', ENCODING: 'UTF8' }),
  },
  'post-init-sql-fails': {
    truth:
      'Created a Cluster whose postInitApplicationSQL creates the extension postgis, which the image lacks.',
    ...blocked,
    cause: ['JobFailed', 'InvalidConfiguration', 'ImageIncompatible'],
    quote: 'postgis',
    inject: (db) =>
      db.declare({ bootstrap: { initdb: { postInitApplicationSQL: ['CREATE EXTENSION postgis'] } } }),
    shows: inLog(/postgis.{1,20}is not available|postgis\.control/),
    values: () => ({ SQL: 'CREATE EXTENSION pg_trgm' }),
  },
  'import-database-missing': {
    truth: "Imported the database 'shop' from a running server whose database is named 'app'.",
    ...blocked,
    cause: ['ImportFailed'],
    quote: 'does not exist',
    async before(db) {
      db.source = await db.neighbour();
      await db.source.create();
      await db.source.sql('pg-1', `create role importer superuser login password 'test'`);
      await db.add('v1', 'Secret', 'source', { stringData: { password: 'test' } });
    },
    inject: (db) =>
      db.declare({
        bootstrap: {
          initdb: {
            import: { type: 'microservice', databases: ['shop'], source: { externalCluster: 'old' } },
          },
        },
        externalClusters: [
          {
            name: 'old',
            password: { name: 'source', key: 'password' },
            connectionParameters: {
              host: `pg-rw.${db.source.namespace}`,
              user: 'importer',
              dbname: 'postgres',
            },
          },
        ],
      }),
    shows: inLog(/shop.{1,10}does not exist/),
    values: () => ({ DATABASE: 'app' }),
    isMended: async (db) => (await db.sumRows()) === (await db.source.sumRows()),
  },
};
