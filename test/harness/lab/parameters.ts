// Rewrites the table of PostgreSQL's parameters from real servers: `tsx test/harness/lab/parameters.ts BIN…`,
// with the bin folder of each major version, oldest first. Then run `npm run format`.
import { writeFileSync } from 'node:fs';
import { Sandbox } from './postgres.ts';

/** pg_settings hides the other spellings of a choice, so each of these is tried. */
const ALIASES = 'on off true false yes no 1 0 debug info log notice fatal panic archive hot_standby'.split(
  ' ',
);
/** Choices that only some builds have. */
const OPTIONAL = {
  wal_compression: [15, 'lz4', 'zstd'],
  default_toast_compression: [14, 'lz4'],
  io_method: [18, 'io_uring'],
  file_copy_method: [18, 'clone'],
};

const rows = new Map();
const versions = [];
for (const bin of process.argv.slice(2)) {
  const sandbox = new Sandbox(bin);
  const server = await sandbox.server().start();
  const { version } = sandbox;
  versions.push(version);
  const settings = JSON.parse(server.sql("SELECT json_agg(s) FROM pg_settings s WHERE name !~ '[.]'"));
  for (const { name, vartype, context, unit, min_val, max_val, enumvals, boot_val } of settings) {
    const takes = (value) => server.ask(`ALTER SYSTEM SET ${name} = '${value}'`).status === 0;
    const [since, ...optional] = OPTIONAL[name] ?? [Infinity];
    const choices = enumvals
      ? [...enumvals, ...(version >= since ? optional : []), ...ALIASES.filter(takes)]
      : [];
    const restart = context === 'postmaster' ? `=${vartype === 'string' ? '' : boot_val}` : '';
    const listed = [...new Set(choices.map((choice) => choice.toLowerCase()))].join('|');
    const definition = [vartype, restart, unit, min_val, max_val, listed].join(';').replace(/;+$/, '');
    const own = rows.get(name.toLowerCase()) ?? [];
    const last = own.at(-1);
    if (last?.definition === definition && last.to === version - 1) last.to = version;
    else own.push({ from: version, to: version, definition });
    rows.set(name.toLowerCase(), own);
  }
  await sandbox.remove();
}

const table = [...rows.keys()]
  .sort()
  .map((name) => [name, rows.get(name).map(({ from, to, definition }) => `${from};${to};${definition}`)]);
writeFileSync(
  new URL('../../../shared/core/risks/postgres/table.ts', import.meta.url),
  `// Written from pg_settings by test/harness/lab/parameters.ts.
// A row is: first version;last version;type;=default, if a change needs a restart;unit;min;max;choices
export const [OLDEST, NEWEST] = [${versions[0]}, ${versions.at(-1)}];

export const TABLE: Record<string, string[]> = ${JSON.stringify(Object.fromEntries(table))};
`,
);
