// The operator makes one Deployment of PgBouncer for the leader, and one for the replicas.
import type { DatabaseRule } from '../../../diagnosis/rule.ts';
import { deployedPoolers, poolerFailing, type Pooler } from '../../../diagnosis/rules/poolers.ts';
import { patchSpec } from '../../../diagnosis/wording.ts';

export const POOLER_LABEL = 'connection-pooler';

export const poolerDown: DatabaseRule = (database) => {
  const patch: Pooler['patch'] = (change) =>
    patchSpec(database, {
      connectionPooler: 'image' in change ? { dockerImage: change.image } : { resources: { limits: change } },
    });
  const poolers = deployedPoolers(database, POOLER_LABEL);
  return poolerFailing(
    poolers.map((pooler) => ({ ...pooler, settings: 'spec.connectionPooler', patch })),
    database,
  );
};
