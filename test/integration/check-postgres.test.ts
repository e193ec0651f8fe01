// `InvalidConfiguration` against what a real PostgreSQL refuses.
import { writeFileSync } from 'node:fs';
import { checkDatabases } from '../../cli/check/run.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { POSTGRES, Sandbox } from '../harness/lab/postgres.ts';
import * as make from '../harness/support/objects.ts';
import { seeded } from '../harness/support/random.ts';
import { lookFor, unless } from '../harness/support/skips.ts';

const { PGWHY_POSTGRES_BIN } = process.env;
const { path, missing } = PGWHY_POSTGRES_BIN ? { path: PGWHY_POSTGRES_BIN } : await lookFor(POSTGRES);

/** PostgreSQL judges these by the machine, by its build or by other settings too, and may refuse what pgwhy passes. */
const CONDITIONAL =
  /^(?:max_stack_depth|ssl|bonjour|huge_page_size|transaction_\w+|\w+_buffers|vacuum_buffer_usage_limit|log_\w+_stats|\w+_io_concurrency|max_(?:connections|worker_processes|wal_senders)|autovacuum_max_workers|recovery_prefetch|max_slot_wal_keep_size)$/;

unless(missing, describe)('a real PostgreSQL', () => {
  let sandbox, server;
  beforeAll(async () => {
    sandbox = new Sandbox(path);
    server = await sandbox.server().start();
  });
  afterAll(() => sandbox.remove());

  const random = seeded('settings');
  const pick = (options) => options[Math.floor(random() * options.length)];

  /** For each, whether pgwhy calls it invalid. */
  async function refusedByCheck(settings) {
    const imageName = `ghcr.io/cloudnative-pg/postgresql:${sandbox.version}.1`;
    const items = settings.map((postgresql, index) =>
      make.cluster('db', `pg-${index}`, { imageName, postgresql }),
    );
    const { report } = await checkDatabases({ manifests: JSON.stringify({ items }) }, configSchema.parse({}));
    const invalid = report.clusters.filter(({ risks }) =>
      risks.some(({ id }) => id === 'InvalidConfiguration'),
    );
    const names = new Set(invalid.map(({ name }) => name));
    return items.map(({ metadata }) => names.has(metadata.name));
  }

  test('refuses the same of 3,000 seeded parameters', async () => {
    const known = JSON.parse(
      server.sql(
        "SELECT json_agg(s) FROM pg_settings s WHERE vartype <> 'string' AND context <> 'internal' AND name !~ '[.]'",
      ),
    );
    const NUMBERS = [
      '0',
      '1',
      '-1',
      '64',
      '100',
      '1.5',
      '0.25',
      '.5',
      '1e3',
      '010',
      '089',
      '0x40',
      '+8',
      '4096',
      '99999999999',
      '1,000',
      'ten',
      '',
    ];
    const UNITS = [
      '',
      '',
      '',
      '',
      'kB',
      'MB',
      ' MB',
      'GB',
      'TB',
      'B',
      'KB',
      'mb',
      'M',
      'Mi',
      'ms',
      's',
      ' min',
      'h',
      'd',
      'us',
      'm',
      'sec',
      '%',
    ];
    const WORDS = [
      'on',
      'OFF',
      'true',
      'False',
      'yes',
      'no',
      't',
      'of',
      'o',
      '1',
      '0',
      '2',
      'enabled',
      'none',
      'debug',
      'all',
      'on ',
    ];
    const valueOf = ({ vartype, enumvals, min_val, max_val }) => {
      if (vartype === 'bool') return pick(WORDS);
      if (vartype === 'enum')
        return pick([pick(WORDS), pick(enumvals), pick(enumvals).toUpperCase(), `${pick(enumvals)}s`]);
      const edges =
        vartype === 'integer'
          ? [min_val, max_val, String(min_val - 1), String(Number(max_val) + 1)]
          : ['0.5'];
      return random() < 0.2 ? pick(edges) : pick(NUMBERS) + pick(UNITS);
    };
    const cases = [
      ...Array.from({ length: 2990 }, () => pick(known)).map((each) => [each.name, valueOf(each)]),
      ...[
        'wrok_mem',
        'no_such_setting',
        'WORK_MEM',
        'wal_keep_segments',
        'io_workers',
        'force_parallel_mode',
      ].map((name) => [name, name.includes('force') ? 'on' : name.includes('io_') ? '3' : '64']),
      ...['Europe/Berlin', 'Europe/Atlantis', 'utc', 'UTC+3'].map((zone) => ['timezone', zone]),
    ];
    // ALTER SYSTEM judges a value as the start of a server does, and applies nothing.
    const script = cases.map(
      ([name, value]) => `ALTER SYSTEM SET ${name} = '${value}';\n\\echo :ERROR :LAST_ERROR_MESSAGE`,
    );
    writeFileSync(`${server.home}/cases.sql`, script.join('\n'));
    const answers = sandbox
      .must('psql', '-XAtq', '-h', server.home, '-f', `${server.home}/cases.sql`)
      .split('\n');
    const predicted = await refusedByCheck(cases.map(([name, value]) => ({ parameters: { [name]: value } })));

    const wrong = cases.filter(([name], index) => {
      const isRefused = answers[index].startsWith('true');
      const isUnsettable = isRefused && answers[index].includes('cannot be changed');
      return predicted[index] ? !isRefused : isRefused && !isUnsettable && !CONDITIONAL.test(name);
    });
    expect(wrong.map((each) => `${each.join(' = ')}: ${answers[cases.indexOf(each)]}`)).toEqual([]);
    expect(predicted.filter(Boolean).length).toBeGreaterThan(600);
    expect(predicted.filter((each) => !each).length).toBeGreaterThan(600);
  });

  test('refuses the same of 1,000 seeded pg_hba rules', async () => {
    const FIELDS = [
      ['host', 'host', 'hostssl', 'hostssl', 'hostnossl', 'local', 'hots', 'HOST'],
      ['all', 'app', 'a,b', 'a, b', '"my db"', 'replication'],
      ['all', 'app', '+staff', 'all', 'app', ''],
      [
        'all',
        '10.0.0.0/8',
        '0.0.0.0/0',
        '::1/128',
        '10.0.0.0 255.0.0.0',
        '.example.com',
        'samenet',
        '',
        '',
        '10.0.0.1',
        '10.0.0.0/33',
        '10.0.0.300/8',
        'db.example.com/24',
        '10.0.0.0/8,::1/128',
      ],
      [
        'md5',
        'scram-sha-256',
        'trust',
        'reject',
        'password',
        'ident',
        'peer',
        'cert',
        'ldap',
        'MD5',
        'scram-sha256',
        'scram',
        '',
      ],
      [...Array(12).fill(''), '# a comment', 'clientcert=verify-full', 'extra', 'clientcert=1', 'map=staff'],
    ];
    const rules = Array.from({ length: 1000 }, () =>
      FIELDS.map(pick)
        .filter(Boolean)
        .join(pick([' ', '\t', '  '])),
    );
    writeFileSync(server.path('pg_hba.conf'), rules.join('\n'));
    // With SSL off, as here, a hostssl rule is noted but still loaded.
    const refused = server
      .sql('SELECT line_number FROM pg_hba_file_rules WHERE type IS NULL')
      .split('\n')
      .map(Number);
    const predicted = await refusedByCheck(rules.map((rule) => ({ pg_hba: [rule] })));
    expect(rules.filter((_, index) => predicted[index] !== refused.includes(index + 1))).toEqual([]);
    expect(refused.length).toBeGreaterThan(200);
    expect(refused.length).toBeLessThan(900);
  });
});
