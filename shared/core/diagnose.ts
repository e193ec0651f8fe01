// The diagnosis of a snapshot. It is pure, and the snapshot's clock is the only one that it reads.
import type { LastKnown } from './model/diagnosis.ts';
import type { Snapshot } from './model/snapshot.ts';
import { conclude, type Conclusion } from './diagnosis/conclude.ts';
import type { ConditionSettings } from './diagnosis/conditions.ts';
import type { Database } from './diagnosis/database.ts';
import { withLastKnown } from './diagnosis/last-known.ts';
import { isCnpg } from './operators/cnpg/operator.ts';
import { candidatesOf, databaseOf } from './operators/operators.ts';
import type { RebuildSettings } from './rebuild/candidate.ts';
import { rebuildSuggestions } from './rebuild/suggest.ts';
import { changesBefore } from './snapshot/changes.ts';

export interface DiagnosisSettings extends RebuildSettings {
  conditions: ConditionSettings;
}

export interface DiagnosisResult extends Conclusion {
  /** A replica has trouble of a kind that a rebuild can mend. */
  suggestsRebuild: boolean;
  database: Database;
}

/** `earlier` findings stand while their evidence is unread. */
export function diagnose(
  snapshot: Snapshot,
  settings: DiagnosisSettings,
  earlier: LastKnown[] = [],
): DiagnosisResult {
  const database = databaseOf(snapshot);
  const candidates = withLastKnown(candidatesOf(database, settings.grace), earlier, database);
  const suggestions = isCnpg(snapshot)
    ? rebuildSuggestions({
        database,
        cluster: snapshot.resource,
        troubles: candidates,
        settings: settings.remediation,
      })
    : [];
  const unwatched = (): Database => databaseOf({ ...snapshot, witnessed: {} });
  const { diagnosis, ...conclusion } = conclude(
    database,
    candidates,
    suggestions,
    settings.conditions,
    unwatched,
  );
  const changes = changesBefore(diagnosis.findings, database);
  return {
    ...conclusion,
    diagnosis: changes ? { ...diagnosis, changes } : diagnosis,
    suggestsRebuild: suggestions.length > 0,
    database,
  };
}
