// A patch and its audit record cannot be one write, so each patch is stored first, as an intent, and cleared once recorded.
import { randomUUID } from 'node:crypto';
import { openIncident } from '../../shared/core/incidents/machine.ts';
import type { Action } from '../../shared/core/model/audit.ts';
import { changesAnything, planConditions } from '../../shared/core/model/conditions.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { stableId } from '../../shared/core/model/events.ts';
import type { ObservedCondition } from '../../shared/core/model/fields.ts';
import type { Logger } from '../../shared/core/model/logger.ts';
import type { DatabaseState, Intent, Lease } from '../../shared/core/model/state.ts';
import { actionEvent } from '../../shared/platform/bus/records.ts';
import type { Publisher } from '../../shared/platform/bus/subscriptions.ts';
import type { KubeClient } from '../../shared/platform/kube/client.ts';
import { changesOf, type PatchObserver, type Written } from '../../shared/platform/kube/conditions.ts';
import type { Store, Versioned } from '../../shared/platform/store/store.ts';

interface Dependencies {
  store: Store;
  bus: Publisher;
  kube: KubeClient;
  logger: Logger;
}

/** One attempt at writing one database's conditions. */
export class IntentLog implements PatchObserver {
  #stored: Versioned<Lease> = { value: { until: 0 }, version: 0 };
  #isDenied = false;
  /** The intent is an earlier attempt's, whose patch may or may not have been applied. */
  isUnconfirmed = false;

  private constructor(
    private readonly deps: Dependencies,
    private readonly site: string,
    private readonly state: DatabaseState,
  ) {}

  static async open(deps: Dependencies, site: string, state: DatabaseState): Promise<IntentLog> {
    const log = new IntentLog(deps, site, state);
    try {
      log.#stored = (await deps.store.leases.get(site, log.#key)) ?? log.#stored;
    } catch (error) {
      // An agent may be upgraded before the stack that grants it this key, and must go on writing conditions.
      if ((error as { code?: unknown }).code !== 'AccessDeniedException') throw error;
      deps.logger.warn(
        'this role may not store intents, so a crash can lose an audit record; deploy the stack again',
      );
      log.#isDenied = true;
    }
    log.isUnconfirmed = log.#intent !== undefined;
    return log;
  }

  get #key(): string {
    return `intents/${this.state.database.uid}`;
  }

  get #intent(): Intent | undefined {
    return this.#stored.value.intent;
  }

  async afterRead(current: ObservedCondition[]): Promise<void> {
    const intent = this.#intent;
    if (!intent || !this.isUnconfirmed) return;
    if (changesAnything(planConditions(current, intent.conditions, intent.generation))) return;
    await this.#record(intent, 'done', Math.min(intent.time, this.deps.kube.now()));
  }

  async beforePatch(written: Written): Promise<void> {
    const changes = changesOf(written);
    if (this.#intent?.changes !== changes) await this.#recordUnconfirmed();
    const { diagnosis, generation, incidents } = this.state;
    await this.#save({
      intent: {
        // A retry of an unconfirmed patch keeps its id, so that it makes one audit record.
        id: this.#intent?.id ?? randomUUID(),
        time: this.deps.kube.now(),
        incidentId: openIncident(incidents)?.id,
        changes,
        conditions: diagnosis?.conditions ?? [],
        generation,
      },
    });
  }

  async applied(): Promise<void> {
    if (this.#intent) await this.#record(this.#intent, 'done', this.deps.kube.now());
  }

  /** The API server rejected this attempt's patch. An earlier attempt's patch may still have been applied. */
  async refused(): Promise<void> {
    if (this.#intent && !this.isUnconfirmed) await this.#save({ intent: undefined });
  }

  /** Call when the conditions already match or the database is gone. */
  async close(): Promise<void> {
    await this.#recordUnconfirmed();
    await this.refused();
  }

  async #recordUnconfirmed(): Promise<void> {
    if (this.#intent && this.isUnconfirmed) await this.#record(this.#intent, 'failed', this.deps.kube.now());
  }

  /**
   * `at` is the API server's time. Record times must increase even if that clock goes back, since the trail is sorted
   * by them.
   */
  async #record({ id, incidentId, changes }: Intent, outcome: Action['outcome'], at: number): Promise<void> {
    const recordedAt = Math.max(at, (this.#stored.value.recordedAt ?? 0) + 1);
    const reason = outcome === 'done' ? changes : `not confirmed, and may have been written: ${changes}`;
    const { database } = this.state;
    const action = { database, incidentId, actor: 'conditions', action: 'conditions.write', outcome, reason };
    await this.deps.bus.publish([actionEvent(this.site, action, stableId(id, outcome), recordedAt)]);
    await this.#save({ intent: undefined, recordedAt });
    this.isUnconfirmed = false;
  }

  async #save(change: Partial<Lease>): Promise<void> {
    const { version } = this.#stored;
    const value = { ...this.#stored.value, ...change };
    if (!this.#isDenied && !(await this.deps.store.leases.put(this.site, this.#key, value, version)))
      throw new Error(`another invocation is writing the conditions of ${pathOf(this.state.database)}`);
    this.#stored = { value, version: version + 1 };
  }
}
