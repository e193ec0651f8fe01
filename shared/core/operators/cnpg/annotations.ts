// What CloudNativePG and pgwhy write on a Cluster's objects to have a replica rebuilt.
export const ANNOTATIONS = {
  /** On a pod: has CloudNativePG delete the instance's volumes. */
  unrecoverable: 'alpha.cnpg.io/unrecoverable',
  /** On the same pod: shows that pgwhy asked, and until when. */
  marker: 'pgwhy.io/rebuild',
  request: 'pgwhy.io/rebuild-request',
  optIn: 'pgwhy.io/auto-rebuild',
  operatorVersion: 'cnpg.io/operatorVersion',
} as const;
