// A volume that is running out of room, and a replication slot that takes it.
import type { Fix } from '../../model/diagnosis.ts';
import type { SignOf, Slot, VolumeUse } from '../../model/scrapes.ts';
import { formatBytes } from '../../text/size.ts';
import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../../text/time.ts';
import type { Database, Instance } from '../database.ts';
import type { DatabaseRule, Rule } from '../rule.ts';
import { lostCopy } from '../steps/lost-data.ts';
import { onlyIf, step } from '../steps/spec.ts';
import { literal, psql } from '../steps/sql.ts';
import { fromSymptom, scraped, symptomsOf } from '../symptoms.ts';

function timeLeft({ capacity, used, bytesPerSecond }: VolumeUse): string {
  if (bytesPerSecond === undefined) return '';
  const left = (SECOND * Math.max(0, capacity - used)) / bytesPerSecond;
  if (!(left < 30 * DAY)) return ', and hardly grows for now';
  if (left < MINUTE) return ', with less than a minute left at this rate';
  const unit = [DAY, HOUR].find((each) => left >= 2 * each) ?? MINUTE;
  return `, with about ${formatDuration(Math.round(left / unit) * unit)} left at this rate`;
}

function fullness(volume: VolumeUse): string {
  const { claim, capacity, used } = volume;
  if (used > capacity) return `volume ${claim} holds more than the ${formatBytes(capacity)} that it claims`;
  return `volume ${claim} (${formatBytes(capacity)}) is at least ${Math.floor((100 * used) / capacity)}% full${timeLeft(volume)}`;
}

function enlarge(database: Database, pod: string, isWalVolume: boolean): Fix[] {
  const instance = database.instances.find(({ name }) => name === pod);
  // The recipe tells the volume from a path, as PostgreSQL's errors give one.
  return [database.recipes.growVolume(database, instance, isWalVolume ? 'pg_wal/' : 'base/')].flat();
}

function whatGrows({ grows, size, largestDatabase }: SignOf<'DiskFilling'>): string {
  return {
    data: `the databases take ${formatBytes(size)}${largestDatabase ? `, ${largestDatabase} the most` : ''}`,
    wal: `WAL takes ${formatBytes(size)}`,
    archive: `${formatBytes(size)} of WAL wait to be archived`,
    slot: `a replication slot holds ${formatBytes(size)} of WAL`,
  }[grows];
}

export const diskFilling: Rule = {
  stage: 'filling disk',
  run: (database) =>
    symptomsOf(database, 'DiskFilling').map((symptom) => {
      const { sign, pod } = symptom;
      const { volume, grows, isWalVolume } = sign;
      const sizes =
        'SELECT datname, pg_size_pretty(pg_database_size(oid)) FROM pg_database ORDER BY pg_database_size(oid) DESC';
      const advice = {
        data: step(
          'read',
          'See which databases take the room. Deleting rows gives none of it back.',
          psql(database, pod, sizes),
        ),
        wal: step(
          'read',
          'If WAL is to take less, lower max_wal_size and wal_keep_size. Never delete WAL files by hand.',
        ),
        archive: step(
          'read',
          'See why the archiver does not keep up. Never delete WAL files by hand.',
          psql(database, pod, 'TABLE pg_stat_archiver'),
        ),
        slot: step(
          'read',
          'See which slot it is. Never delete WAL files by hand.',
          psql(database, pod, LIST_SLOTS),
        ),
      }[grows];
      return {
        ...fromSymptom(database, symptom),
        object: { kind: 'PersistentVolumeClaim', name: volume.claim },
        what: `${fullness(volume)}: ${whatGrows(sign)}`,
        evidence: [
          scraped(
            symptom,
            `${formatBytes(volume.used)} of ${formatBytes(volume.capacity)} are in use, not counting temporary files`,
          ),
        ],
        fix: [...enlarge(database, pod, isWalVolume), advice],
        resultsFrom: grows === 'archive' ? 'archiving' : grows === 'slot' ? 'slots' : undefined,
      };
    }),
};

const LIST_SLOTS = 'SELECT slot_name, slot_type, database, active, restart_lsn FROM pg_replication_slots';

/** Operators name a replica's slot after it. */
export function replicaOf({ name, isLogical }: Slot, { instances }: Database): Instance | undefined {
  return isLogical
    ? undefined
    : instances.find((each) => `_${name}`.endsWith(`_${each.name.replace(/[.-]/g, '_')}`));
}

export function lossOf({ isLogical }: Slot): string {
  return isLogical
    ? 'The changes that its consumer has not read are lost to it for good: it must start again from a fresh copy of the data.'
    : 'The standby or backup tool that used it loses the WAL that it has not read: unless an archive has that, it needs a fresh base backup.';
}

const END_OF_WAL =
  'CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END';

function releaseSlot(slot: Slot, pod: string, database: Database): Fix[] {
  const replica = replicaOf(slot, database);
  if (replica)
    return [
      step(
        'change',
        `${replica.fenced ? `Lift the fence from ${replica.name}` : `Get ${replica.name} to stream and catch up`}, which releases the WAL. Do not drop its slot: the operator would make it again, and ${replica.name} would lose its place.`,
        replica.fenced ? database.recipes.unfence?.([replica], database) : undefined,
      ),
      ...onlyIf('it cannot catch up', lostCopy(replica, database)),
    ];
  const name = literal(slot.name, 'SLOT');
  if (slot.isActive)
    return [
      step(
        'read',
        `Find its reader, and have it catch up${slot.isLogical ? ' and confirm what it has read' : ''}. That releases the WAL and loses nothing.`,
        psql(
          database,
          pod,
          `SELECT application_name, client_addr, state, sent_lsn, flush_lsn FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = ${name}`,
        ),
      ),
    ];
  return [
    step(
      'change',
      `Start the reader of ${slot.name} again, if it is still needed. That releases the WAL and loses nothing.`,
    ),
    step(
      'destructive',
      `Or drop the slot. ${lossOf(slot)} The command does nothing if the reader has come back or caught up.`,
      psql(
        database,
        pod,
        `SELECT slot_name, pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = ${name} AND NOT active AND ${END_OF_WAL} - restart_lsn > ${Math.floor(0.9 * slot.retained)}`,
        'CHECKPOINT',
      ),
    ),
  ];
}

export const slotRetainsWal: DatabaseRule = (database) => {
  const [symptom] = symptomsOf(database, 'SlotRetainsWAL');
  if (!symptom) return undefined;
  const { pod, sign } = symptom;
  const { slot, volume } = sign;
  const replica = replicaOf(slot, database);
  const held = formatBytes(slot.retained);
  const room = enlarge(database, pod, true).filter(({ text }) => !text.startsWith('If '));
  return {
    ...fromSymptom(database, symptom),
    what: `replication slot ${slot.name}${replica ? ` of ${replica.name}` : ''} is ${slot.isActive ? 'read too slowly' : 'not being read'} and holds ${held} of WAL, so ${fullness(volume)}`,
    evidence: [
      scraped(
        symptom,
        `${slot.isLogical ? 'logical' : 'physical'} slot ${slot.name} is ${slot.isActive ? 'active' : 'inactive'} and ${held} behind`,
      ),
    ],
    fix: [...releaseSlot(slot, pod, database), ...onlyIf('you need more time', room)],
  };
};
