import type { Fix } from '../../model/diagnosis.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { Database, Instance } from '../../diagnosis/database.ts';

/** What the rules need of the operator and the image that run Patroni. */
export interface PatroniHost<Own extends Snapshot = Snapshot> {
  roleLabel: string;
  /** Shows PostgreSQL's own log, where that is not the container's. */
  readServerLog(instance: Instance, database: Database): Fix[];
  /** Gives the pods back their right to the objects that hold the leader lock. */
  restoreAccess(database: Database): Fix[];
  /** Empty unless members are kept from starting until the present ones are ready. */
  startWaitingMembers(database: Database): Fix[];
  /** The command that turns `synchronous_mode_strict` off. Undefined unless it is on. */
  relaxStrictSync(database: Database<Own>): string | undefined;
}
