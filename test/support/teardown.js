import { existsSync, readdirSync } from 'node:fs';
import { UPSTREAM_CRD } from '../lab/upstream.js';
import { NEEDS } from './setup.js';

export default function teardown() {
  for (const { variable, folders } of NEEDS) {
    const reason = process.env[`${variable}_MISSING`];
    if (!reason) continue;
    const suites = folders.flatMap((folder) =>
      readdirSync(new URL(`../${folder}`, import.meta.url)).map((name) => `  test/${folder}/${name}`),
    );
    console.log(`\nSkipped, because ${reason}:\n${suites.join('\n')}`);
  }
  if (process.env.PGWHY_LAB_PATH && !existsSync(UPSTREAM_CRD)) {
    console.log(`\nThe lab used its own minimal CRD, because there is no ${UPSTREAM_CRD}.`);
  }
}
