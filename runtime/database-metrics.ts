// Each database's health and findings as metrics. They are opt-in, since /metrics asks nobody who they are.
import { Gauge, type Registry } from 'prom-client';
import type { SnapshotPublisher } from '../forwarder/forwarder.ts';
import type { DatabaseRef, Finding, Health } from '../shared/core/model/diagnosis.ts';
import { refOf } from '../shared/core/snapshot/assemble.ts';
import type { Service } from './service.ts';

interface Row extends Omit<DatabaseRef, 'uid'> {
  health: Health;
  findings: Pick<Finding, 'cause' | 'severity'>[];
}

const LABELS = ['site', 'operator', 'namespace', 'name'];

function register(registry: Registry, site: string, read: () => Row[]): void {
  const registers = [registry];
  const healths: Gauge = new Gauge({
    name: 'pgwhy_database_health',
    help: '1 for the health that a database has now.',
    labelNames: [...LABELS, 'health'],
    registers,
    // The registry collects in the order of registration, so one read serves both.
    collect() {
      const rows = read();
      healths.reset();
      found.reset();
      for (const { findings, health, ...database } of rows) {
        healths.set({ site, ...database, health }, 1);
        for (const { cause, severity } of findings) found.set({ site, ...database, cause, severity }, 1);
      }
    },
  });
  const found = new Gauge({
    name: 'pgwhy_database_finding',
    help: '1 for each cause that is found in a database now.',
    labelNames: [...LABELS, 'cause', 'severity'],
    registers,
  });
}

/** For `run`: the stored diagnoses, which keep a finding while its evidence cannot be read. */
export const exportDatabaseMetrics: Service = ({ config, site, file, monitoring }) => {
  if (config.metrics.perDatabase) {
    // SQLite picks the fields out, which spares each scrape the parsing and checking of every whole state.
    const select = file.sqlite.prepare(
      `SELECT json_extract(value, '$.database', '$.diagnosis.health', '$.diagnosis.findings') AS fields
       FROM items WHERE kind = 'databases' AND site = ?`,
    );
    register(monitoring.registry, site, () =>
      (select.all([site]) as { fields: string }[]).flatMap(({ fields }) => {
        const [{ operator, namespace, name }, health, findings] = JSON.parse(fields) as [
          DatabaseRef,
          Health | null,
          Finding[],
        ];
        return health ? [{ operator, namespace, name, health, findings }] : [];
      }),
    );
  }
  return Promise.resolve(() => undefined);
};

/** For `forward`, whose state is in AWS: the diagnoses of the snapshots that it has sent while it leads. */
export class SentMetrics {
  readonly #rows = new Map<string, Row>();

  constructor(registry: Registry, site: string) {
    register(registry, site, () => [...this.#rows.values()]);
  }

  watching(publisher: SnapshotPublisher): SnapshotPublisher {
    return {
      observed: (observation) => {
        const { uid, ...database } = refOf(observation.snapshot);
        const { health, findings } = observation.diagnosis;
        this.#rows.set(uid, {
          ...database,
          health,
          findings: findings.map(({ cause, severity }) => ({ cause, severity })),
        });
        return publisher.observed(observation);
      },
      removed: (database, as) => {
        this.#rows.delete(database.uid);
        return publisher.removed(database, as);
      },
      inventory: (uids) => publisher.inventory(uids),
    };
  }

  /** A standby knows nothing, and must not contradict the leader. */
  clear(): void {
    this.#rows.clear();
  }
}
