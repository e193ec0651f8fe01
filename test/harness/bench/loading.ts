// Start-up times of the command and of the Lambda bundles.
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';
import { BUNDLING, FOR_LAMBDA } from '../../../infra/bundles.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { awsEnv } from '../aws/synth.ts';
import { launch, PGWHY, ROOT } from '../support/cli.ts';
import { quantile } from '../support/usage.ts';
import { listen } from '../support/wait.ts';

/** The median of each, taken in turns so that both meet the same noise. */
async function inTurns(runs, ...measures) {
  const times = measures.map(() => []);
  for (let run = 0; run < runs; run++)
    for (const [index, measure] of measures.entries()) times[index].push(await measure());
  return times.map((each) => quantile(each, 0.5));
}

export async function command(report) {
  const timed =
    (status, ...args) =>
    () => {
      const startedAt = performance.now();
      const result = spawnSync(process.execPath, args, { env: {} });
      if (result.status !== status) throw new Error(String(result.stderr));
      return performance.now() - startedAt;
    };
  const diagnose = timed(1, PGWHY, 'diagnose', '-f', join(ROOT, 'examples/dumps/healthy-but-dead'));
  report.ratio(
    'pgwhy diagnose -f, whole process',
    'ms',
    ...(await inTurns(31, diagnose, timed(0, '-e', '0'))),
  );
}

const COMMON = ['DynamoDB', 'SQS'];
const CLIENTS = {
  classify: [...COMMON, 'EventBridge'],
  conditions: [...COMMON, 'EventBridge', 'EKS'],
  remediate: [...COMMON, 'EventBridge', 'EKS'],
  notify: [...COMMON, 'EventBridge', 'SecretsManager'],
  tickets: [...COMMON, 'EventBridge', 'SecretsManager'],
  audit: [...COMMON, 'CloudWatchLogs'],
  watchdog: [...COMMON, 'EventBridge'],
};
const PACKAGES = { SecretsManager: 'secrets-manager', CloudWatchLogs: 'cloudwatch-logs' };

/** `path` has Node 24. */
export async function lambdas(report, path) {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-bench-'));
  const cluster = { endpoint: 'https://127.0.0.1:1', certificateAuthority: { data: 'AA==' } };
  const eks = createServer((_, response) => response.end(JSON.stringify({ cluster })));
  const env = {
    ...awsEnv(`http://127.0.0.1:${await listen(eks)}`),
    PATH: path,
    QUEUE_URL: 'q',
    DEAD_LETTER_QUEUE_URL: 'd',
    EKS_CLUSTER: 'lab',
  };
  const receivers = {
    notify: { type: 'slack', token: 'aws-secret:a', channel: 'C1' },
    tickets: { type: 'github', token: 'aws-secret:a', repository: 'a/b' },
  };
  writeFileSync(join(dir, 'config.json'), JSON.stringify(configSchema.parse({ receivers })));
  const node = execFileSync('node', ['-p', 'process.execPath'], {
    env: { PATH: path },
    encoding: 'utf8',
  }).trim();

  try {
    for (const [name, clients] of Object.entries(CLIENTS)) {
      const lines = clients.map(
        (client) =>
          `import { ${client}Client } from '@aws-sdk/client-${PACKAGES[client] ?? client.toLowerCase()}'; new ${client}Client();`,
      );
      await build({
        ...BUNDLING,
        ...FOR_LAMBDA,
        stdin: { contents: lines.join('\n'), resolveDir: ROOT },
        outfile: join(dir, 'bare.mjs'),
      });
      copyFileSync(join(ROOT, 'dist/lambda', `${name}.mjs`), join(dir, 'own.mjs'));
      const load = (file) => async () => {
        const script = `const at = performance.now(); await import('${join(dir, file)}'); console.log(performance.now() - at); process.exit()`;
        const { code, stdout, stderr } = await launch(['--input-type=module', '-e', script], {
          bin: node,
          env: { ...env, RECEIVER: name, CONSUMER: name },
        }).ended;
        if (code !== 0) throw new Error(stderr.slice(-500));
        return Number(stdout);
      };
      report.ratio(
        `Loading the ${name} bundle`,
        'ms',
        ...(await inTurns(11, load('own.mjs'), load('bare.mjs'))),
        2,
      );
    }
  } finally {
    eks.close();
    rmSync(dir, { recursive: true });
  }
}
