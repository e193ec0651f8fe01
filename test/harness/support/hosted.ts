// The functions on a real SQLite file, fed with snapshots directly.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startHost } from '../../../runtime/host.ts';
import { createReceiver } from '../../../runtime/receivers.ts';
import { siteEventPublisher } from '../../../forwarder/publisher.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { openForWriting } from '../../../shared/platform/store/sqlite-file.ts';
import { nextEpoch } from '../../../shared/platform/store/meta.ts';
import * as make from './objects.ts';
import { ago, NOW, World } from './world.ts';

const STATUSES = {
  fine: () => make.running('postgres', ago(60)),
  crashing: () => make.crashLooping({ at: ago(0) }),
  limping: () => make.crashLooping({ at: ago(0) }),
  oom: () => make.crashLooping({ at: ago(0), exitCode: 137, reason: 'OOMKilled' }),
  starting: (at) => make.running('postgres', make.iso(at), { ready: false }),
  unread: () => ({}),
};

/** A snapshot of db/pg, `seconds` after the tests' fixed time. `change` may alter it. */
export function snapshotOf(state, seconds, change?) {
  const at = NOW + seconds * 1000;
  const world = World.serving({ instances: state === 'limping' ? 2 : 1 });
  world.pods.at(-1).status = STATUSES[state](at);
  const snapshot = world.snapshot({ at, unread: state === 'unread' ? { pods: 'disconnected' } : {} });
  change?.(snapshot);
  return snapshot;
}

/** A change that makes a snapshot another database's. */
export const named = (namespace, name) => (snapshot) => {
  const text = JSON.stringify(snapshot)
    .replaceAll('"db"', `"${namespace}"`)
    .replace(/"pg(?=["-])/g, `"${name}`)
    .replaceAll('"uid-', `"${namespace}-${name}-`);
  Object.assign(snapshot, JSON.parse(text));
};

/** A change that makes archiving fail too. */
export function unarchived({ resource }) {
  const failure = { type: 'ContinuousArchiving', status: 'False', reason: 'ContinuousArchivingFailing' };
  resource.status.conditions = [{ ...failure, message: 'exit status 4', lastTransitionTime: ago(60) }];
}

export class Hosted {
  dir = mkdtempSync(join(tmpdir(), 'pgwhy-state-'));

  start(settings = {}) {
    const config = configSchema.parse(settings);
    const receivers = new Map(
      Object.entries(config.receivers).map(([name, receiver]) => [name, createReceiver(receiver)]),
    );
    const logger = { info() {}, warn() {}, error() {} };
    const onBroken = (error) => {
      throw error;
    };
    this.file = openForWriting(this.dir, 'lab');
    this.host = startHost({
      site: 'lab',
      config,
      file: this.file,
      receivers,
      logger,
      dryRun: false,
      onRecord() {},
      onBroken,
    });
    this.publisher = siteEventPublisher({
      site: 'lab',
      epoch: nextEpoch(this.file.sqlite, NOW),
      namespaces: [],
      now: () => NOW,
      send: this.host.classify,
    });
    return this;
  }

  /** Steps are `state@seconds`, separated by spaces. */
  async see(timeline) {
    for (const [state, seconds] of timeline.split(' ').map((step) => step.split('@'))) {
      await this.publisher.observed({ snapshot: snapshotOf(state, Number(seconds)) });
      await this.host.bus.idle();
    }
  }

  async records(prefix) {
    return (await this.host.store.audit.query({})).filter(({ action }) => action.startsWith(prefix));
  }

  async pause() {
    await this.host.bus.stop();
    this.file.close();
  }

  async stop() {
    await this.pause();
    rmSync(this.dir, { recursive: true });
  }
}
