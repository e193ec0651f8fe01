import { CAUSES, type Cause } from '../../model/causes.ts';
import { containersOf } from '../../model/pods.ts';
import { recognise } from '../../logs/recognise.ts';
import { MINUTE } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import type { Database } from '../database.ts';
import { currentLogOf, explainLogs, isPlugin, type Explanation } from '../evidence.ts';
import type { DatabaseRule } from '../rule.ts';
import { step } from '../steps/spec.ts';
import { readLog } from '../wording.ts';

/** Whether it says why the archive cannot be written. A full disk is a result of that, not a reason. */
export function isArchiveCause(known: { cause: Cause } | undefined): boolean {
  return Boolean(known && CAUSES[known.cause].stopsArchiving);
}

export function archiveCauseIn(line: string, database: Database): Explanation['known'] {
  const match = recognise([line], 'archive', database.logs)?.signature;
  return match && isArchiveCause(match) ? { ...match, line } : undefined;
}

export const archivingFailing: DatabaseRule = (database) => {
  const { archivingFailure: failure, instances } = database;
  if (!failure || !database.hasServed) return undefined;
  const { since, ...reported } = failure;
  const primary = instances.find(({ isPrimary }) => isPrimary);
  const pod = primary?.pod;
  const requests = pod
    ? containersOf(pod)
        .filter((container) => isPlugin(container, database) || container.name === database.container)
        .map((container) => currentLogOf(pod, container, since - MINUTE))
    : [];
  const fromLog = explainLogs(database, requests, 'archive');
  const fromCondition = recognise([reported.text], 'archive', database.logs)?.signature;
  const known = [fromCondition, fromLog.known].find(isArchiveCause);
  return {
    cause: known?.cause ?? 'ArchivingFailing',
    object: database.ref,
    what: `WAL archiving fails${known ? `: ${primary?.name ?? 'the primary'} ${known.meaning}` : ''}`,
    // The first piece goes into conditions, and a running log's last line changes too often for that.
    evidence: [reported, ...fromLog.evidence, ...(known ? [] : fromLog.gaps)],
    fix: [
      ...(known
        ? adviceFor(
            { ...known, line: known === fromCondition ? reported.text : fromLog.evidence[0]?.text },
            primary,
            database,
          )
        : [step('change', "Mend what the archiver's error names: PostgreSQL keeps trying by itself.")]),
      {
        risk: 'read',
        text: 'Until archiving works, WAL fills the disk and nothing newer can be restored. Never delete WAL files by hand.',
        ...(requests[0] && { command: readLog(database, requests[0]).command }),
      },
    ],
    since,
    grace: CAUSES.ArchivingFailing.grace,
    background: true,
    logs: requests,
  };
};
