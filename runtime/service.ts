// Work that goes on beside the forwarder for as long as `run` does.
import type { Logger } from '../shared/core/model/logger.ts';
import type { Config } from '../shared/platform/config/schema.ts';
import type { StateFile } from '../shared/platform/store/sqlite-file.ts';
import type { Host } from './host.ts';
import type { Monitoring } from './monitoring.ts';

export interface ServiceContext {
  site: string;
  config: Config;
  /** Empty means all. */
  namespaces: string[];
  host: Host;
  file: StateFile;
  monitoring: Monitoring;
  logger: Logger;
  dryRun: boolean;
  isSynced: () => boolean;
  /** The state can no longer be written. */
  onBroken: (error: unknown) => void;
}

/** Starts the work, and returns what ends it. */
export type Service = (context: ServiceContext) => Promise<() => Promise<void> | void>;
