import { existsSync } from 'node:fs';
import { UPSTREAM_CRD } from '../lab/upstream.js';

export default function teardown() {
  if (process.env.PGWHY_LAB_PATH && !existsSync(UPSTREAM_CRD)) {
    console.log(`\nThe lab used its own minimal CRD, because there is no ${UPSTREAM_CRD}.`);
  }
}
