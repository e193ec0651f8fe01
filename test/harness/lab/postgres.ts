// Real PostgreSQL servers in a temporary folder. They listen on Unix sockets only.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { until } from '../support/wait.ts';

export const POSTGRES = {
  name: 'postgres',
  programs: ['postgres', 'initdb', 'pg_basebackup', 'pg_rewind', 'pg_controldata', 'pg_ctl', 'psql'],
  packages: ['postgresql=17'],
};

/** PostgreSQL refuses to run as root. */
const USER = process.getuid() === 0 ? { uid: 65534, gid: 65534 } : {};

const SETTINGS = `
listen_addresses = ''
fsync = off
shared_buffers = 1MB
max_connections = 20
max_wal_senders = 4
wal_level = hot_standby
hot_standby = on
restart_after_crash = off
logging_collector = on
log_destination = 'stderr,csvlog'
log_filename = 'postgres'
log_line_prefix = '%m [%p] '
`;

export class Sandbox {
  #servers = [];

  constructor(path) {
    this.root = fs.mkdtempSync(join(tmpdir(), 'pgwhy-pg-'));
    if (USER.uid) fs.chownSync(this.root, USER.uid, USER.gid);
    const folder = path.split(delimiter).find((each) => fs.existsSync(join(each, 'initdb')));
    this.bin = dirname(fs.realpathSync(join(folder, 'initdb')));
    // The other user may not be able to enter the folder that holds the checkout.
    if (spawnSync(join(this.bin, 'initdb'), ['--version'], USER).status !== 0) {
      fs.cpSync(dirname(this.bin), join(this.root, 'tools'), { recursive: true, verbatimSymlinks: true });
      this.bin = join(this.root, 'tools', 'bin');
    }
    this.options = {
      ...USER,
      cwd: this.root,
      env: { PATH: `${this.bin}:/usr/bin:/bin`, PGUSER: 'postgres' },
    };
    this.template = join(this.root, 'template');
    this.must('initdb', '-D', this.template, '-U', 'postgres', '-A', 'trust', '--no-locale', '-N');
    this.version = Number(fs.readFileSync(join(this.template, 'PG_VERSION'), 'utf8'));
    fs.appendFileSync(join(this.template, 'postgresql.conf'), SETTINGS);
    fs.appendFileSync(join(this.template, 'pg_hba.conf'), 'local replication all trust\n');
  }

  run(program, ...args) {
    return spawnSync(program, args, { ...this.options, encoding: 'utf8', timeout: 60_000 });
  }

  must(program, ...args) {
    const { status, stdout, stderr, error } = this.run(program, ...args);
    if (status !== 0) throw new Error(`${program} failed: ${error ?? stderr}`);
    return stdout.trim();
  }

  /** A stopped server: a new database, or a standby of `primary`. */
  server(primary?) {
    const server = new Server(this, join(this.root, `s${this.#servers.length}`));
    this.#servers.push(server);
    this.must('mkdir', server.home);
    if (primary)
      this.must('pg_basebackup', '-h', primary.home, '-D', server.data, '-R', '-X', 'stream', '-c', 'fast');
    else this.must('cp', '-pR', this.template, server.data);
    return server;
  }

  async clear() {
    for (const server of this.#servers.splice(0)) {
      await server.stop('SIGQUIT');
      fs.rmSync(server.home, { recursive: true, force: true });
    }
  }

  async remove() {
    await this.clear();
    fs.rmSync(this.root, { recursive: true, force: true });
  }
}

class Server {
  #runs = 0;

  constructor(sandbox, home) {
    Object.assign(this, { sandbox, home, data: join(home, 'pgdata') });
  }

  path(...names) {
    return join(this.data, ...names);
  }

  set(...settings) {
    fs.appendFileSync(this.path('postgresql.conf'), `${settings.join('\n')}\n`);
    return this;
  }

  /** `limits` are options of the shell's ulimit. */
  launch(limits = '-c 0') {
    this.logs = join(this.home, `log${this.#runs++}`);
    this.stderr = '';
    const args = ['-D', this.data, '-k', this.home, '-c', `log_directory=${this.logs}`];
    this.process = spawn('sh', ['-c', `ulimit ${limits} && exec postgres "$@"`, 'sh', ...args], {
      ...this.sandbox.options,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    this.process.stderr.on('data', (chunk) => (this.stderr += chunk));
    this.closed = once(this.process, 'close');
    return this;
  }

  async start() {
    this.launch();
    await until('PostgreSQL to answer', () => this.ask('SELECT 1').status === 0);
    return this;
  }

  async stop(signal = 'SIGINT') {
    this.process?.kill(signal);
    await this.closed;
    return this;
  }

  /** Starts it, and returns what it said before it gave up. */
  async fail(limits?) {
    this.launch(limits);
    return this.death();
  }

  async death() {
    await until('PostgreSQL to give up', () => this.process.exitCode ?? this.process.signalCode);
    await this.closed;
    // The collector outlives the server by a moment.
    await until('the log to be complete', () => this.#isSettled());
    return this.output();
  }

  #isSettled() {
    const before = this.seen;
    this.seen = JSON.stringify(this.output());
    return before === this.seen;
  }

  ask(sql) {
    return this.sandbox.run('psql', '-XAt', '-h', this.home, '-c', sql);
  }

  sql(...statements) {
    return statements.map((sql) => this.sandbox.must('psql', '-XAt', '-h', this.home, '-c', sql)).at(-1);
  }

  /** What went to stderr before the collector started, and what the collector wrote in both formats. */
  output() {
    const read = (name) =>
      fs.existsSync(join(this.logs, name)) ? fs.readFileSync(join(this.logs, name), 'utf8') : '';
    return { program: 'postgres', stderr: this.stderr, plain: read('postgres'), csv: read('postgres.csv') };
  }
}
