import { existsSync, readdirSync } from 'node:fs';
import { UPSTREAM_CRD } from '../lab/upstream.js';

export default function teardown() {
  if (process.env.PGWHY_LAB_MISSING) {
    const suites = readdirSync(new URL('../e2e', import.meta.url)).map((name) => `  test/e2e/${name}`);
    console.log(`\nSkipped, because ${process.env.PGWHY_LAB_MISSING}:\n${suites.join('\n')}`);
  } else if (process.env.PGWHY_LAB_PATH && !existsSync(UPSTREAM_CRD)) {
    console.log(`\nThe lab used its own minimal CRD, because there is no ${UPSTREAM_CRD}.`);
  }
}
