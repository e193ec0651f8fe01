import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { awsEnv } from '../harness/aws/synth.ts';
import { Database } from '../harness/lab/database.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { describeLab } from '../harness/support/e2e.ts';

// What `npm test` puts in the environment would steer the nested npm back to this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local_prefix)|INIT_CWD|GIT_)/.test(name),
  ),
);
const run = (cwd, program, ...args) => promisify(execFile)(program, args, { cwd, env });

const USE_CONSTRUCT = `
  import { App, Stack } from 'aws-cdk-lib';
  import { Pgwhy } from 'pgwhy/cdk';
  const app = new App({ outdir: 'cdk.out' });
  const { siteRoles } = new Pgwhy(new Stack(app, 'Mine'), 'Pgwhy', { configFile: 'node_modules/pgwhy/examples/aws.yaml' });
  const resources = Object.values(app.synth().stacks[0].template.Resources);
  console.log(Object.keys(siteRoles).join(), resources.filter(({ Type }) => Type === 'AWS::Lambda::Function').length);
`;

describeLab('installed outside the checkout', ({ lab, watchedNamespace }) => {
  function folder(name) {
    mkdirSync(join(lab.dir, name));
    return join(lab.dir, name);
  }

  /** The working tree as a clone would have it. Packing the checkout itself would rebuild it under other suites. */
  function copySource(name) {
    const copy = folder(name);
    for (const entry of readdirSync(ROOT).filter(
      (item) => !['.git', '.lab', 'node_modules', 'dist', 'cdk.out'].includes(item),
    )) {
      cpSync(join(ROOT, entry), join(copy, entry), { recursive: true });
    }
    return copy;
  }

  async function packed() {
    const source = copySource('to-pack');
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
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
    'from %s, diagnose, run and the CDK construct work',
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

      for (const peer of ['aws-cdk-lib', 'constructs'])
        symlinkSync(join(ROOT, 'node_modules', peer), join(project, 'node_modules', peer));
      const { stdout } = await promisify(execFile)('node', ['--input-type=module', '-e', USE_CONSTRUCT], {
        cwd: project,
        env: { PATH: process.env.PATH, ...awsEnv('http://127.0.0.1:1') },
      });
      expect(stdout).toBe('prod-eu,factory 5\n');
      expect(existsSync(join(project, 'node_modules/pgwhy/dist/types/infra/index.d.ts'))).toBe(true);

      const { namespace } = await watchedNamespace({ bin });
      const database = await Database.serving(lab, namespace);
      await database.crash();
      await database.reaches('Available=False/CrashLoop');
    },
    600_000,
  );
});
