// Diagnoses, fetches the evidence that the rules ask for, and diagnoses again. Callers differ only in their reader.
import { wantsReadyLogs } from './model/scrapes.ts';
import type { LogExcerpt, OperatorLog, Snapshot } from './model/snapshot.ts';
import { diagnose, type DiagnosisResult, type DiagnosisSettings } from './diagnose.ts';
import type { LogQuery } from './diagnosis/rule.ts';
import { databaseOf, operatorNamed } from './operators/operators.ts';
import { lookOnce, type InstanceReader } from './scrapes/look.ts';

/** A read that fails is reported in its result, not thrown. */
export interface EvidenceReader {
  /** It is also called with no query, so that a reader which remembers can forget. */
  logs(queries: LogQuery[], snapshot: Snapshot): Promise<LogExcerpt[]>;
  operatorLog?(snapshot: Snapshot): Promise<OperatorLog>;
  /** For a single look. A forwarder scrapes on a schedule of its own, and its snapshots come with the result. */
  instances?: InstanceReader;
  /** Cuts the snapshot down to what can be sent, so that the diagnosis is the one that its receiver will make. */
  fit?(snapshot: Snapshot): Snapshot;
}

export interface Examination extends DiagnosisResult {
  /** With the evidence that was read. */
  snapshot: Snapshot;
}

/** `known` saves a diagnosis where the caller has just made one of this snapshot. */
export async function examine(
  given: Snapshot,
  reader: EvidenceReader,
  settings: DiagnosisSettings,
  known?: DiagnosisResult,
): Promise<Examination> {
  const { instances } = reader;
  const { scraping } = operatorNamed(given.operator);
  const scrapes = instances && scraping && (await lookOnce(databaseOf(given), scraping, instances));
  const bare = scrapes ? { ...given, scrapes, ...(wantsReadyLogs(scrapes) && { isThorough: true }) } : given;
  const first = known ?? diagnose(bare, settings);
  const [logs, operatorLog] = await Promise.all([
    reader.logs(first.logs, bare),
    first.wantsOperatorLog ? reader.operatorLog?.(bare) : undefined,
  ]);
  const whole = { ...bare, logs, operatorLog };
  const snapshot = reader.fit?.(whole) ?? whole;
  const hasChanged = logs.length > 0 || operatorLog !== undefined || snapshot.trimmed !== undefined;
  return { ...(hasChanged ? diagnose(snapshot, settings) : first), snapshot };
}
