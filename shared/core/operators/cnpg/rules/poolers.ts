// A Cluster's Poolers, and why the operator may not have deployed one.
import type { Database } from '../../../diagnosis/database.ts';
import { eventsAbout, fromOperatorLog } from '../../../diagnosis/evidence.ts';
import { forDatabase } from '../../../diagnosis/rule.ts';
import {
  deployedPoolers,
  mend,
  poolerFailing,
  type Pooler,
  type Trouble,
} from '../../../diagnosis/rules/poolers.ts';
import { createMissing, OBJECT_NAME } from '../../../diagnosis/steps/references.ts';
import { patchCommand, quote, refTo } from '../../../diagnosis/wording.ts';
import { typeOf } from '../../../model/kinds.ts';
import { createdAt } from '../../../model/pods.ts';
import { MINUTE } from '../../../text/time.ts';
import { quoteLine, standingLines } from '../operator-log.ts';
import { meaningOf } from '../reconciler-errors.ts';
import { POOLER_LABEL, POOLERS, type CnpgSnapshot, type Pooler as PoolerObject } from '../schemas.ts';

const CONTAINER = 'pgbouncer';
const MISSING = new RegExp(`(Secret|ServiceAccount) "${OBJECT_NAME}" not found`);

export const poolerRule = forDatabase<CnpgSnapshot>('pooler', (database) => {
  const { poolers } = database.snapshot;
  const deployed = deployedPoolers(database, POOLER_LABEL);
  const names = new Set([
    ...poolers.map(({ metadata }) => metadata.name),
    ...deployed.map(({ ref }) => ref.name),
  ]);
  const all = [...names].flatMap((name): Pooler[] => {
    const object = poolers.find(({ metadata }) => metadata.name === name);
    const found = deployed.find(({ ref }) => ref.name === name);
    const own = { settings: `the spec of Pooler ${name}`, patch: patchOf(name, object, database) };
    if (!object) return found ? [{ ...found, ...own }] : [];
    if (object.metadata.deletionTimestamp) return [];
    return [
      {
        ...own,
        pods: [],
        ...found,
        ref: refTo(POOLERS.kind, object),
        wanted: object.spec.instances ?? 1,
        since: createdAt(object),
        undeployed: found ? undefined : undeployed(object, own.settings, database),
      },
    ];
  });
  return poolerFailing(all, database);
});

/** A merge patch replaces the whole list of containers, so it serves only where there is none. */
function patchOf(name: string, object: PoolerObject | undefined, database: Database): Pooler['patch'] {
  const containers = object?.spec.template?.spec?.containers ?? [];
  const index = containers.findIndex((container) => container.name === CONTAINER);
  return (change) => {
    if (!object) return undefined;
    const [field, value] =
      'image' in change ? ['image', change.image] : ['resources/limits/memory', change.memory];
    const added = { name: CONTAINER, ...('image' in change ? change : { resources: { limits: change } }) };
    const path = '/spec/template/spec/containers';
    return patchCommand(
      database,
      typeOf(POOLERS),
      name,
      containers.length === 0
        ? { spec: { template: { spec: { containers: [added] } } } }
        : [
            index < 0
              ? { op: 'add', path: `${path}/-`, value: added }
              : { op: 'add', path: `${path}/${index}/${field}`, value },
          ],
    );
  };
}

function undeployed(
  object: PoolerObject,
  settings: string,
  database: Database<CnpgSnapshot>,
): Trouble | undefined {
  const { metadata, status } = object;
  const { operatorLog, unread } = database.snapshot;
  // It counts pods that a dump may have left out. A manifest that was never applied has no status either.
  if (status.instances || !metadata.creationTimestamp || unread.poolerDeployments) return undefined;
  const source = `Status of Pooler/${metadata.name}`;
  const reason = status.error || (/^(?:inactive|failed)$/.test(status.phase ?? '') && status.phaseReason);
  const [known] = standingLines(database).filter(
    ({ text }) => meaningOf(text) && /secret data|PEM|certificate/.test(text),
  );
  const reported = [
    ...(known ? [quoteLine(known)] : []),
    ...(reason ? [{ source, text: reason }] : []),
    ...eventsAbout(
      database,
      POOLERS.kind,
      object,
      'ServiceAccountNotFound',
      'NameClash',
      'ImageCatalogError',
      'InvalidOwnership',
    )
      .slice(0, 1)
      .map(quote),
    ...(operatorLog?.lines ?? [])
      .filter(({ about }) => about === `Pooler/${metadata.name}`)
      .slice(-1)
      .map(quoteLine),
  ];
  // While it is active, the count may only be a moment behind.
  if (reported.length === 0 && status.phase) return undefined;
  const meaning = known && meaningOf(known.text);
  const { evidence: logged, gaps } = fromOperatorLog(database, createdAt(object));
  const evidence = reported.length > 0 ? reported : [{ source, text: 'no instances' }, ...logged, ...gaps];
  const [, kind, missing] = MISSING.exec(evidence[0]?.text ?? '') ?? [];
  return {
    because: meaning?.what ?? 'the operator does not deploy it',
    evidence,
    fix:
      meaning?.steps(database) ??
      (missing
        ? createMissing(kind === 'Secret' ? kind : 'ServiceAccount', missing, database)
        : mend(evidence, { settings }, database)),
    operatorLogAt: createdAt(object) + MINUTE,
  };
}
