// Patroni as Zalando's operator and its Spilo image set it up.
import { kubectl, patchSpec } from '../../diagnosis/wording.ts';
import type { PatroniHost } from '../patroni/host.ts';
import { ROLE_LABEL } from './instances.ts';
import type { ZalandoSnapshot } from './schemas.ts';

/** One file for each day of the week. */
const NEWEST_LOG = '"$(ls -t "$PGROOT"/pg_log/*.csv | head -n 1)"';

export const spilo: PatroniHost<ZalandoSnapshot> = {
  roleLabel: ROLE_LABEL,
  readServerLog: ({ name }, database) => [
    {
      text: "See what PostgreSQL says. It logs to its volume, and the container's log has only Patroni's words.",
      command: kubectl(database, `exec ${name} -c ${database.container} -- sh -c 'tail -n 20 ${NEWEST_LOG}'`),
      risk: 'read',
    },
  ],
  restoreAccess: (database) => [
    {
      text: "Restore the RoleBinding of the pods' ServiceAccount. These are the operator's default names.",
      command: kubectl(
        database,
        `create rolebinding postgres-pod --clusterrole=postgres-pod --serviceaccount=${database.namespace}:postgres-pod`,
      ),
      risk: 'change',
    },
  ],
  startWaitingMembers: ({ instances, wanted }) =>
    instances.every(({ pod }) => pod) && instances.length < wanted
      ? [
          {
            text: "The StatefulSet makes no further pod until these are ready, and the others' volumes may hold newer data. Set pod_management_policy to parallel in the operator's configuration, and restart the operator.",
            risk: 'change',
          },
        ]
      : [],
  relaxStrictSync(database) {
    const { patroni } = database.snapshot.resource.spec;
    return patroni?.synchronous_mode && patroni.synchronous_mode_strict
      ? patchSpec(database, { patroni: { synchronous_mode_strict: false } })
      : undefined;
  },
};
