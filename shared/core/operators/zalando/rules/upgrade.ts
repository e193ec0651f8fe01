// A major upgrade in place, which the operator leaves to a script in the leader's pod.
import type { Evidence, Fix } from '../../../model/diagnosis.ts';
import { lastSeen } from '../../../model/kube-events.ts';
import type { Database } from '../../../diagnosis/database.ts';
import { fromOperatorLog } from '../../../diagnosis/evidence.ts';
import type { DatabaseRule } from '../../../diagnosis/rule.ts';
import { kubectl, patchSpec, quote } from '../../../diagnosis/wording.ts';
import { HOUR, instant } from '../../../text/time.ts';
import { isAtLeast } from '../../patroni/version.ts';
import { UPGRADE_FAILURE, type ZalandoSnapshot } from '../schemas.ts';
import { ownEvents, UPGRADE } from '../steps.ts';
import { operatorVersion } from '../version.ts';

interface FailedUpgrade {
  at: number;
  evidence: Evidence[];
  /** The operator will not try again by itself. */
  isHeld: boolean;
}

/** What the script's last line calls for. */
const REMEDIES: [RegExp, string][] = [
  [
    /not streaming|lag \S{1,30} on member|is not healthy|not running as replica|number of replicas|did not catched up/,
    'Bring every replica into step with the leader: the script changes nothing until they are.',
  ],
  [/maintenance mode|paused|pause cluster/, 'Take Patroni out of maintenance mode.'],
  [
    /pg_upgrade --check failed|incompatible (?:extensions|objects)/,
    'Remove or update the objects and extensions that pg_upgrade lists. The old version is untouched.',
  ],
];

export function failedUpgrade(snapshot: ZalandoSnapshot): FailedUpgrade | undefined {
  const { name, annotations } = snapshot.resource.metadata;
  const mark = annotations?.[UPGRADE_FAILURE];
  // Each retry counts up the Event that announces it, so only the outcomes tell.
  const outcome = ownEvents(snapshot, UPGRADE).find(({ message }) => /FAILED|finished$/.test(message));
  const event = outcome?.message.includes('FAILED') ? outcome : undefined;
  const evidence = event ? [quote(event)] : [];
  if (mark !== undefined) {
    const held = { source: `Annotations of postgresql/${name}`, text: `${UPGRADE_FAILURE}: ${mark}` };
    const at = Date.parse(mark) || (event ? lastSeen(event) : 0);
    return { at, evidence: [...evidence, held], isHeld: true };
  }
  const isOver =
    !event ||
    isAtLeast(operatorVersion(snapshot), '1.14.0') ||
    lastSeen(event) + HOUR <= instant(snapshot.observedAt);
  return isOver ? undefined : { at: lastSeen(event), evidence, isHeld: false };
}

export const upgradeFailed: DatabaseRule<ZalandoSnapshot> = (database) => {
  const failure = failedUpgrade(database.snapshot);
  if (!failure) return undefined;
  const { at, isHeld } = failure;
  const logged = fromOperatorLog(database, at).evidence.filter(({ text }) => /upgrade/.test(text));
  const hasEvent = failure.evidence.some(({ source }) => source.startsWith('Event'));
  const evidence = hasEvent ? failure.evidence : [...logged, ...failure.evidence];
  return {
    cause: 'UpgradeFailed',
    object: database.ref,
    what: `its major upgrade failed${isHeld ? ', and the operator will not try again' : ''}`,
    evidence,
    fix: stepsFor(evidence[0]?.text ?? '', isHeld, database),
    since: at,
    until: isHeld ? undefined : at + HOUR,
    operatorLogAt: hasEvent ? undefined : at,
    // An upgrade that broke off is why nothing serves. One of long ago is not.
    background: database.serving || database.now > at + HOUR,
  };
};

function stepsFor(message: string, isHeld: boolean, database: Database): Fix[] {
  const leader = database.instances.find(({ isPrimary }) => isPrimary)?.name ?? `${database.name}-0`;
  const read: Fix = {
    text: "See all that the upgrade's script said.",
    command: kubectl(database, `exec ${leader} -c ${database.container} -- tail -n 40 last_upgrade.log`),
    risk: 'read',
  };
  if (!database.serving)
    return [
      read,
      {
        text: 'Delete no pod and no volume: each may hold the only copy that still starts. If the old data directory no longer does, clone the last backup into a new cluster.',
        risk: 'change',
      },
    ];
  const remedy = REMEDIES.find(([pattern]) => pattern.test(message))?.[1] ?? 'Mend what the script names.';
  const from = /pgrade from (\d{2})(?:\d{4})? to /.exec(message)?.[1] ?? '<CURRENT_MAJOR_VERSION>';
  const retry: Fix = {
    text: 'Then let the operator try again. The database is down while pg_upgrade runs.',
    command: kubectl(database, `annotate ${database.resourceType} ${database.name} ${UPGRADE_FAILURE}-`),
    risk: 'disruptive',
  };
  return [
    read,
    { text: `${remedy}${isHeld ? '' : ' The operator tries again at its next sync.'}`, risk: 'change' },
    ...(isHeld ? [retry] : []),
    {
      text: 'Or give the upgrade up, and stay on the version that runs.',
      command: patchSpec(database, { postgresql: { version: from } }),
      risk: 'disruptive',
    },
  ];
}
