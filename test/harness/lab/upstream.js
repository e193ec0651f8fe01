import { fileURLToPath } from 'node:url';

/** CloudNativePG's own CRD, which is not part of this project. The lab uses it when it is there. */
export const UPSTREAM_CRD =
  process.env.PGWHY_CNPG_CRD ??
  fileURLToPath(new URL('../../../../shared/crds/cnpg-1.30.0-clusters.yaml', import.meta.url));
