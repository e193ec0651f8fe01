// Patroni's log, under any operator that runs it.
import type { ProgramLogs } from '../../logs/dialect.ts';
import { network } from '../../logs/signatures/cluster.ts';
import { CLONE_STEP, RESTORE_STEP } from '../../logs/signatures/data.ts';
import { anyOf, type Signature } from '../../logs/signatures/signature.ts';

export const RESTORE_ACCESS = "Restore the RoleBinding of the pod's ServiceAccount.";

const LEADS = /leader with the lock|^continue to run as a leader|^promoted self|^acquired session lock/;

const noLeader = { cause: 'NoLeader', circumstantial: true } as const;

/** Patroni's reasons for not leading. */
const leaderless: Signature[] = [
  {
    ...noLeader,
    pattern:
      /"message": ?"(?:endpoints|configmaps|pods) \S{0,260} ?is forbidden: User|^ERROR: Permission denied$/,
    // Patroni asks for this one in passing, and does without it.
    unless: /endpoints \\{0,4}"kubernetes\\{0,4}"/,
    meaning: 'is not allowed to read or write the objects that hold the leader lock',
    advice: RESTORE_ACCESS,
  },
  {
    ...noLeader,
    pattern: /^Reason: Unauthorized|"reason": ?"Unauthorized"/,
    meaning: 'has a ServiceAccount token that the API server no longer accepts',
    advice: 'Delete the pods one at a time, so that each gets a new token. Their volumes stay.',
  },
  {
    ...noLeader,
    pattern: /Watchdog device is not usable|because watchdog could not be activated/,
    meaning: 'may not lead without a watchdog device',
    advice: "Set Patroni's watchdog.mode to off, or give the pod a watchdog device.",
  },
  {
    ...noLeader,
    pattern: /My wal position exceeds maximum replication lag|My timeline \d{1,10} is behind last known/,
    meaning: 'is too far behind the last leader to take over',
    advice:
      'Bring the last leader back if you can: promoting this one by hand loses the commits that it lacks.',
  },
  {
    ...noLeader,
    pattern: /Could not take out TTL lock/,
    meaning: 'sees no leader, and yet cannot take the leader lock',
    advice:
      "Patroni finds the lock by its labels. Make those of the database's Endpoints or ConfigMaps match the ones that Patroni is set to look for, as they did before any change to the operator's label settings.",
  },
  {
    ...noLeader,
    pattern: /waiting for (?:standby_)?leader to bootstrap|failed to bootstrap \(without leader\)/,
    meaning: 'has no data, and waits for a leader to copy it from',
    advice:
      "Bring back a volume that holds the data, or restore a backup into a new cluster. If this is meant to be a new, empty database, Patroni's record is left from an earlier one of the same name: delete the Endpoints or ConfigMap NAME-config.",
  },
  {
    ...noLeader,
    pattern: /not the healthiest node|not allowed to promote|not healthy enough for leader race/,
    meaning: 'may not take over as leader',
  },
  {
    ...noLeader,
    pattern: /Lock owner: None|failed to update leader lock|demoted self because DCS is not accessible/,
    meaning: 'sees no leader',
  },
];

export const patroniLogs: ProgramLogs = {
  // It passes on what pg_rewind and a single-user server printed.
  relayed: (message) => /^std(?:err|out)=(?:b')?(.*)/s.exec(message)?.[1],
  signatures: {
    setup: [
      {
        cause: 'TimelineDiverged',
        pattern: /system ID mismatch, node \S{1,253} belongs to a different cluster/,
        meaning: 'holds a different database from the one that Patroni has on record',
        advice:
          'Find out whether the volume or the record is left from an earlier cluster of this name. Delete no volume until you know.',
      },
      {
        cause: 'InvalidConfiguration',
        pattern:
          /Can not find suitable configuration of distributed configuration store|\bConfigParseError: |Unknown type of (?:initdb|basebackup) options/,
        meaning: 'has a configuration that Patroni refuses',
      },
      {
        cause: 'CloneFailed',
        pattern: /^FileNotFoundError: .{0,300}\/postgresql\.conf'/,
        meaning: 'has no postgresql.conf in its data directory',
        advice:
          "If it was copied from a server that keeps its configuration elsewhere, as Debian's does, put a postgresql.conf into that server's data directory and into this one. An empty file will do.",
      },
      {
        cause: 'VolumeMountFailed',
        pattern: /^data directory is not accessible: /,
        meaning: 'cannot read its data directory',
      },
      {
        cause: 'CrashLoop',
        pattern: /Can't start; there is already a node named/,
        meaning: 'finds another running member with its name',
        advice: 'Make sure that the earlier pod of this name has really stopped, on whichever node it was.',
      },
      {
        cause: 'NoLeader',
        pattern: /No initialize key in DCS and PostgreSQL is running as replica/,
        meaning: 'is a replica of a database that Patroni has no record of',
        advice: 'Start the member that was the leader first. It writes the record again.',
      },
      {
        cause: 'ReplicationBroken',
        pattern:
          /OperationalError: .{0,200}FATAL: (?:password authentication failed for user|no pg_hba\.conf entry for replication)/,
        meaning: 'is refused by the leader when it logs in',
        advice:
          'Give the role the password that its Secret has, restart any pod that began with another, and keep a rule for replication in pg_hba.',
        during: ['run'],
        circumstantial: true,
      },
    ],
    network: [
      {
        ...network,
        pattern:
          /K8sConnectionFailed|No more (?:K8s )?API server nodes|Request to server https:\S{1,100} failed: \w{0,20}(?:Timeout|MaxRetry|Connection|Protocol)/,
      },
      {
        ...network,
        pattern: /Failed to get list of machines from|EtcdConnectionFailed|^waiting on (?:etcd|consul)$/,
        meaning: 'cannot reach the store that holds its leader lock',
        advice: "Correct the store's address, or leave it out, so that Patroni uses the Kubernetes API.",
      },
    ],
    failedStep: [
      {
        ...CLONE_STEP,
        pattern: /pg_basebackup exited with code|failed to bootstrap from (?:leader|replica)/,
      },
      {
        ...RESTORE_STEP,
        pattern: /Failed to bootstrap cluster/,
        during: ['restore'],
        advice:
          "PostgreSQL logs the reason only to its volume. Most often the time to restore to lies after the archive's last commit, or WAL is missing: choose an earlier time.",
      },
      { ...CLONE_STEP, pattern: /Failed to bootstrap cluster/, during: ['clone'] },
      {
        cause: 'CrashLoop',
        pattern: anyOf(
          /post_init script .{1,200} (?:returned non-zero code|failed$)/,
          /Failed to bootstrap cluster/,
        ),
        meaning: 'fails to set up a new database, and starts over',
        vague: true,
      },
    ],
    state: leaderless,
  },
  signs: {
    leadership:
      /^(?:demot(?:ed|ing) self because|DCS is not accessible|following (?:a )?(?:new|different) leader (?:after trying|because))/i,
    'lock refused': /^ERROR: Permission denied$|^Reason: Unauthorized/,
  },
  ends: { leadership: LEADS, 'lock refused': LEADS },
  recoveries: [
    // It says these for as long as the postmaster runs, whether or not that can write or replicate.
    {
      pattern: /^no action\. {1,2}[Ii] am .{0,300}(?:leader with the lock|following a (?:standby )?leader)/,
      ends: { allBut: ['WALUnavailable', 'TimelineDiverged', 'DiskFull'] },
    },
    { pattern: /^Lock owner: (?!None)/, ends: { only: ['NoLeader', 'NetworkBlocked'] } },
    { pattern: /^replica has been created using|^bootstrapped from/, ends: { allBut: [] } },
  ],
};
