import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Database } from '../lab/database.ts';
import { pgwhy, ROOT } from '../support/cli.ts';
import { describeLab } from '../support/e2e.ts';

// What `npm test` puts in the environment would steer the nested npm back to this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|INIT_CWD|GIT_)/.test(name),
  ),
);
const run = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd, env });

describeLab('installed outside the checkout', ({ lab, watchedNamespace }) => {
  function folder(name) {
    mkdirSync(join(lab.dir, name));
    return join(lab.dir, name);
  }

  /** The working tree as a clone would have it. Packing the checkout itself would rebuild it under other suites. */
  function copySource(name) {
    const copy = folder(name);
    for (const entry of readdirSync(ROOT).filter(
      (item) => !['.git', '.lab', 'node_modules', 'dist'].includes(item),
    )) {
      cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
    }
    return copy;
  }

  async function packed() {
    const source = copySource('to-pack');
    await run(source, 'npm', 'ci', '--prefer-offline');
    await run(source, 'npm', 'pack');
    return join(
      source,
      readdirSync(source).find((name) => name.endsWith('.tgz')),
    );
  }

  async function committed() {
    const source = copySource('repository');
    await run(source, 'git', 'init', '-q');
    await run(source, 'git', 'add', '.');
    await run(
      source,
      'git',
      '-c',
      'user.name=test',
      '-c',
      'user.email=test@example.com',
      '-c',
      'commit.gpgsign=false',
      'commit',
      '-qm',
      'Copy',
    );
    return `git+file://${source}`;
  }

  test.each([
    ['npm pack', packed],
    ['a local git URL', committed],
  ])(
    'from %s, diagnose and run work',
    async (_, prepare) => {
      const project = folder(`from-${prepare.name}`);
      writeFileSync(join(project, 'package.json'), '{}');
      await run(project, 'npm', 'install', '--prefer-offline', await prepare());
      const bin = join(project, 'node_modules', '.bin', 'pgwhy');
      expect(existsSync(bin.replace(/pgwhy$/, 'kubectl-pgwhy'))).toBe(true);

      const example = join(project, 'node_modules', 'pgwhy', 'examples', 'dumps', 'quota');
      expect(await pgwhy(['diagnose', '-f', example], { bin })).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('QuotaExceeded'),
      });

      const { namespace } = await watchedNamespace({ bin });
      const database = await Database.serving(lab, namespace);
      await database.crash();
      await database.reaches('Available=False/CrashLoop');
    },
    300_000,
  );
});
