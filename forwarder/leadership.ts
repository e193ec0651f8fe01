// A Lease lets one forwarder send at a time. It does not fence, so each term also gets a higher epoch than the last.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from '../shared/core/model/logger.ts';
import type { RawObject } from '../shared/core/model/objects.ts';
import type { Target } from '../shared/platform/kube/call.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { hasStatus } from '../shared/platform/kube/errors.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { instant, SECOND } from '../shared/core/text/time.ts';

interface LeaseSpec {
  holderIdentity?: string;
  acquireTime?: string;
  renewTime?: string;
  leaseDurationSeconds?: number;
}
type Lease = RawObject & { spec?: LeaseSpec };

const DURATION = 15 * SECOND;
const RETRY = 2 * SECOND;

export function leaseOf(client: KubeClient, site: string): Target {
  const resource = { group: 'coordination.k8s.io', version: 'v1', plural: 'leases' };
  return {
    resource,
    namespace: client.connection.namespace,
    name: `pgwhy-${site.toLowerCase().replaceAll('_', '-')}`,
  };
}

async function read(client: KubeClient, target: Target): Promise<Lease | undefined> {
  return client.get(target).catch((error: unknown) => {
    if (hasStatus(error, 404)) return undefined;
    throw error;
  });
}

/** Who holds the Lease, if anyone has renewed it in time, and an epoch that follows theirs. */
export async function inspectLease(
  client: KubeClient,
  site: string,
): Promise<{ exists: boolean; holder?: string; nextEpoch: number }> {
  const lease = await read(client, leaseOf(client, site));
  const { holderIdentity, renewTime, acquireTime } = lease?.spec ?? {};
  const isLive = client.now() - instant(renewTime) < DURATION;
  return {
    exists: lease !== undefined,
    holder: (isLive && holderIdentity) || undefined,
    nextEpoch: epochAfter(client, acquireTime),
  };
}

function epochAfter(client: KubeClient, acquireTime: string | undefined): number {
  return Math.max(Math.round(client.now()), instant(acquireTime) + 1);
}

function microTime(time: number): string {
  return new Date(time).toISOString().replace('Z', '000Z');
}

export class Leadership {
  readonly #identity = `${hostname()}_${randomUUID().slice(0, 8)}`;
  readonly #target: Target;
  /** Another holder's clock is not trusted: a Lease expires when we have seen it unchanged for its duration. */
  #seen = { version: '', at: 0 };
  #highestEpoch = 0;

  constructor(
    private readonly client: KubeClient,
    site: string,
    private readonly logger: Logger,
  ) {
    this.#target = leaseOf(client, site);
  }

  /**
   * Runs `lead` for each term, and aborts its signal when another takes over or `stop` is aborted. A leader that cannot
   * reach the API server keeps leading, so that it can report the outage.
   */
  async run(lead: (epoch: number, ended: AbortSignal) => Promise<void>, stop: AbortSignal): Promise<void> {
    let term: { epoch: number; end: AbortController; done: Promise<void> } | undefined;
    const resign = async (): Promise<void> => {
      term?.end.abort();
      await term?.done;
      term = undefined;
    };
    while (!stop.aborted) {
      const epoch = await this.#claim().catch((error: unknown) => {
        if (!hasStatus(error, 409, 422)) this.logger.warn(`cannot renew the Lease: ${messageOf(error)}`);
        return term?.epoch;
      });
      if (epoch !== term?.epoch) {
        await resign();
        this.logger.info(
          epoch ? 'holding the Lease, and forwarding' : 'another forwarder has the Lease; standing by',
        );
        const end = new AbortController();
        if (epoch) term = { epoch, end, done: lead(epoch, end.signal) };
      }
      await sleep(term ? DURATION / 3 : RETRY, undefined, { signal: stop }).catch(() => undefined);
    }
    const wasLeading = term !== undefined;
    await resign();
    if (wasLeading) await this.#release().catch(() => undefined);
  }

  /** Records an epoch found in the store. Events with a lower epoch are ignored, so a leader below it starts a new term. */
  noteEpoch(epoch: number): void {
    this.#highestEpoch = Math.max(this.#highestEpoch, epoch);
  }

  /** The epoch of our term, or undefined while another holds the Lease. */
  async #claim(): Promise<number | undefined> {
    const lease = await read(this.client, this.#target);
    const { holderIdentity: holder, acquireTime } = lease?.spec ?? {};
    const version = lease?.metadata?.resourceVersion ?? '';
    if (version !== this.#seen.version) this.#seen = { version, at: performance.now() };
    const isOurs = holder === this.#identity;
    if (holder && !isOurs && performance.now() - this.#seen.at < DURATION) return undefined;

    const isCurrent = isOurs && instant(acquireTime) >= this.#highestEpoch;
    const epoch = isCurrent
      ? instant(acquireTime)
      : Math.max(epochAfter(this.client, acquireTime), this.#highestEpoch + 1);
    const spec: LeaseSpec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: DURATION / SECOND,
      acquireTime: microTime(epoch),
      renewTime: microTime(this.client.now()),
    };
    if (lease) {
      await this.client.jsonPatch(this.#target, [
        { op: 'test', path: '/metadata/resourceVersion', value: version },
        { op: 'add', path: '/spec', value: spec },
      ]);
    } else {
      const { name, ...collection } = this.#target;
      await this.client.create(collection, {
        apiVersion: 'coordination.k8s.io/v1',
        kind: 'Lease',
        metadata: { name },
        spec,
      });
    }
    return epoch;
  }

  /** Lets the next forwarder take over at once. */
  async #release(): Promise<void> {
    await this.client.jsonPatch(this.#target, [
      { op: 'test', path: '/spec/holderIdentity', value: this.#identity },
      { op: 'remove', path: '/spec/holderIdentity' },
    ]);
  }
}
