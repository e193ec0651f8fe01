// The part of a check that needs the diagnosis. Manifests alone do without it, and so are checked sooner.
import type { Database } from './diagnosis/database.ts';
import { databaseOf, labellingOf, operatorSettings, type OperatorSettings } from './operators/operators.ts';
import type { DryRunner } from './risks/forecast/admission.ts';
import { forecast } from './risks/forecast/forecast.ts';
import type { Risk } from './risks/risk.ts';
import type { Labels, Subject } from './risks/subject.ts';
import { assemble } from './snapshot/assemble.ts';
import { noObjects } from './snapshot/parts.ts';
import { trimResource } from './snapshot/trim.ts';
import { timestamp } from './text/time.ts';

export function labelsOf(operator: string, settings: OperatorSettings = operatorSettings.parse({})): Labels {
  return labellingOf(operator, settings);
}

export function foresee(
  subjects: Subject[],
  predicts: boolean,
  runner?: DryRunner,
): Promise<Map<Subject, Risk[]>> {
  return forecast(subjects, { predicts, runner, databaseOf: modelOf });
}

function modelOf({ adapter: { operator }, origin, namespace, name, now }: Subject): Database {
  const resource = trimResource(operator, { ...origin.raw, metadata: { namespace, name, uid: name } });
  const observation = { observedAt: timestamp(now), unread: {}, witnessed: {} };
  return databaseOf(assemble({ ...noObjects(), operator, resource }, observation));
}
