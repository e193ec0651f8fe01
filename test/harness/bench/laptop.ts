// A live look at a whole fleet, against fetching the same objects with kubectl.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { typeOf } from '../../../shared/core/model/kinds.ts';
import { sourcesFor } from '../../../shared/platform/kube/sources.ts';
import { PGWHY } from '../support/cli.ts';
import { quantile } from '../support/usage.ts';

const RUNS = 3;

export async function laptop({ lab, fleet }, report) {
  const [config, output] = ['laptop.json', 'laptop.out'].map((name) => join(lab.dir, name));
  writeFileSync(config, JSON.stringify({ postgresMetrics: { source: 'off' } }));
  const env = { PATH: lab.path, HOME: lab.dir, KUBECONFIG: lab.kubeconfig };

  /** Into a file, so that this process takes no time from either. */
  async function seconds(program, ...args) {
    const file = openSync(output, 'w');
    const startedAt = performance.now();
    const [code] = await once(spawn(program, args, { env, stdio: ['ignore', file, 'inherit'] }), 'close');
    const taken = (performance.now() - startedAt) / 1000;
    closeSync(file);
    // A fleet that an earlier part has left in trouble exits 1.
    if (code > (program === PGWHY ? 1 : 0)) throw new Error(`${program} exited with ${code}`);
    return taken;
  }

  // The kinds that pgwhy reads of this fleet's operator, of those that the lab has. This also fills kubectl's cache.
  await seconds('kubectl', 'api-resources', '-o', 'name');
  const installed = readFileSync(output, 'utf8').split('\n');
  const kinds = sourcesFor(configSchema.parse({}).operators, [{}])
    .filter(({ operator = 'cnpg' }) => operator === 'cnpg')
    .map(({ target }) => typeOf(target.resource))
    .filter((kind) => installed.includes(kind));

  const [own, baseline] = [[], []];
  for (let run = 0; run < RUNS; run++) {
    own.push(await seconds(PGWHY, 'diagnose', '-A', '--config', config));
    const count = Number.parseInt(readFileSync(output, 'utf8'));
    if (!(count >= fleet.size)) throw new Error(`pgwhy saw ${count} of ${fleet.size} databases`);
    baseline.push(await seconds('kubectl', 'get', [...new Set(kinds)].join(), '-A', '-o', 'json'));
  }
  rmSync(output);
  const title = `Live diagnose -A, ${fleet.size.toLocaleString('en')} databases, against kubectl get`;
  report.ratio(title, 's', quantile(own, 0.5), quantile(baseline, 0.5), 1);
}
