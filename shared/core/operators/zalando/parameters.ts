// PostgreSQL's parameters. The operator hands most to Patroni, which needs no new pod for them, and takes none back.
import type { Fix } from '../../model/diagnosis.ts';
import type { Database, Instance, Known } from '../../diagnosis/database.ts';
import { correctParameter } from '../../diagnosis/steps/settings.ts';
import { changeSpec } from '../../diagnosis/steps/spec.ts';
import { patronictl } from '../patroni/patronictl.ts';
import { restartInstance } from './restart.ts';
import { specOf } from './schemas.ts';

/** These go into the pod's variables instead. */
const OF_THE_POD =
  /^(?:archive_command|shared_(?:buffers|preload_libraries)|logging_collector|log_(?:destination|directory|filename|file_mode|rotation_age|truncate_on_rotation)|ssl(?:_(?:ca|crl|cert|key)_file)?|(?:bg_mon|extwlist)\.\w+|pg_stat_statements\.track_utility)$/;

const NAMED = /parameter (?:name )?"([A-Za-z_][\w.]{0,127})"/;
const OF_THE_WAL = /is a lower setting than|wal_level|max_connections|m(?:in|ax)_wal_size|replication slots/;

/** Undefined for a parameter that only a new pod gets. */
export function correctSharedParameter(known: Known, database: Database): Fix[] | undefined {
  const { line = '' } = known;
  const name = NAMED.exec(line)?.[1] ?? /\bm(?:in|ax)_wal_size/.exec(line)?.[0];
  if (name ? OF_THE_POD.test(name) : !OF_THE_WAL.test(line)) return undefined;
  const unset = [...new Set([name, name?.toLowerCase()])].map((each) => `--pg ${each}=null`).join(' ');
  return correctParameter({ ...known, line, database }).map((step) =>
    name && step.command?.includes(`"${name}":null`)
      ? {
          text: `${step.text} Patroni keeps a parameter that leaves the spec, so it is removed there too.`,
          command: `${step.command} && ${patronictl(database, `edit-config --force --quiet ${unset}`)}`,
          risk: 'change',
        }
      : step,
  );
}

/** Undefined unless the spec preloads the library that the line misses. */
export function stopPreloading(line: string, instance: Instance, database: Database): Fix[] | undefined {
  const missing = /could not access file "([\w-]{1,63})"/.exec(line)?.[1];
  const listed = specOf(database).postgresql?.parameters?.shared_preload_libraries ?? '';
  const libraries = listed.split(',').map((library) => library.trim());
  if (!missing || !libraries.includes(missing) || !/^[\w\s,-]+$/.test(listed)) return undefined;
  const rest = libraries.filter((library) => library !== missing).join();
  return [
    changeSpec(database, `Take ${missing} out of shared_preload_libraries.`, {
      parameters: { shared_preload_libraries: rest || null },
    }),
    changeSpec(database, `Or use an image of the same major version that has ${missing}.`, {
      image: '<IMAGE>',
    }),
    ...restartInstance(instance, database),
  ];
}
