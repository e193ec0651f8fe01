// `pgwhy check` on many manifests, beside a program that only parses them.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PGWHY, ROOT } from '../support/cli.ts';
import { quantile } from '../support/usage.ts';

const PARSE = "require('js-yaml').loadAll(require('fs').readFileSync(process.argv[1], 'utf8'))";

export async function manifests(report) {
  const dir = mkdtempSync(join(tmpdir(), 'pgwhy-bench-'));
  const [sound, risky] = ['production', 'risky'].map((name) =>
    readFileSync(join(ROOT, `examples/check/${name}.yaml`), 'utf8'),
  );
  // Each has its schedule, and every tenth has risks to print.
  const [few, many] = [100, 1000].map((count) => {
    const path = join(dir, `${count}.yaml`);
    const texts = Array.from({ length: count }, (_, index) =>
      (index % 10 ? sound : risky).replaceAll('shop', `team-${index}`),
    );
    writeFileSync(path, texts.join('---\n'));
    return path;
  });
  const runs = [
    [1, PGWHY, 'check', '-f', few],
    [1, PGWHY, 'check', '-f', many],
    [0, '-e', PARSE, many],
  ];
  const times = runs.map(() => []);
  try {
    for (let round = 0; round < 11; round++) {
      for (const [index, [status, ...args]] of runs.entries()) {
        const startedAt = performance.now();
        const result = spawnSync(process.execPath, args, { env: {}, cwd: ROOT });
        if (result.status !== status) throw new Error(String(result.stderr));
        times[index].push(performance.now() - startedAt);
      }
    }
  } finally {
    rmSync(dir, { recursive: true });
  }
  const [hundred, thousand, parsing] = times.map((each) => quantile(each, 0.5));
  report.ratio('pgwhy check of 1,000 manifests, against 100', 'ms', thousand, hundred, 10);
  report.ratio('pgwhy check of 1,000 manifests, against parsing them', 'ms', thousand, parsing, 2);
}
