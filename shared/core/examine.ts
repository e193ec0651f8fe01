// Diagnoses, fetches the evidence that the rules ask for, and diagnoses again. Callers differ only in their reader.
import type { LogExcerpt, OperatorLog, Snapshot } from './model/snapshot.ts';
import { diagnose, type DiagnosisResult, type DiagnosisSettings } from './diagnose.ts';
import type { LogQuery } from './diagnosis/rule.ts';

/** A read that fails is reported in its result, not thrown. */
export interface EvidenceReader {
  /** It is also called with no query, so that a reader which remembers can forget. */
  logs(queries: LogQuery[], snapshot: Snapshot): Promise<LogExcerpt[]>;
  operatorLog?(snapshot: Snapshot): Promise<OperatorLog>;
  /** Cuts the snapshot down to what can be sent, so that the diagnosis is the one that its receiver will make. */
  fit?(snapshot: Snapshot): Snapshot;
}

export interface Examination extends DiagnosisResult {
  /** With the evidence that was read. */
  snapshot: Snapshot;
}

/** `first` saves a diagnosis where the caller has just made one of this snapshot. */
export async function examine(
  bare: Snapshot,
  reader: EvidenceReader,
  settings: DiagnosisSettings,
  first: DiagnosisResult = diagnose(bare, settings),
): Promise<Examination> {
  const [logs, operatorLog] = await Promise.all([
    reader.logs(first.logs, bare),
    first.wantsOperatorLog ? reader.operatorLog?.(bare) : undefined,
  ]);
  const whole = { ...bare, logs, operatorLog };
  const snapshot = reader.fit?.(whole) ?? whole;
  const hasChanged = logs.length > 0 || operatorLog !== undefined || snapshot.trimmed !== undefined;
  return { ...(hasChanged ? diagnose(snapshot, settings) : first), snapshot };
}
