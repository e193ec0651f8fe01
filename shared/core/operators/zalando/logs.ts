import type { ProgramLogs } from '../../logs/dialect.ts';
import { RESTORE_STEP } from '../../logs/signatures/data.ts';

/** The scripts of the Spilo image, which restore a clone before Patroni takes over. */
export const spiloLogs: ProgramLogs = {
  signatures: { failedStep: [{ ...RESTORE_STEP, pattern: /Clone failed|Point-in-time recovery failed/ }] },
};
