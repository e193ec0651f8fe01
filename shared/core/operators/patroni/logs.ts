// Patroni's log, under any operator that runs it.
import type { ProgramLogs } from '../../logs/dialect.ts';
import { network } from '../../logs/signatures/cluster.ts';
import { CLONE_STEP } from '../../logs/signatures/data.ts';
import type { Signature } from '../../logs/signatures/signature.ts';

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
    advice: "Restore the RoleBinding of the pod's ServiceAccount.",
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
    pattern: /waiting for (?:standby_)?leader to bootstrap|failed to bootstrap \(without leader\)/,
    meaning: 'has no data, and waits for a leader to copy it from',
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
        cause: 'CrashLoop',
        pattern: /system ID mismatch, node \S{1,253} belongs to a different cluster/,
        meaning: 'holds a different database from the one that Patroni has on record',
        advice:
          'Find out whether the volume or the record is left from an earlier cluster of this name. Delete no volume until you know.',
      },
    ],
    network: [
      {
        ...network,
        pattern:
          /K8sConnectionFailed|No more (?:K8s )?API server nodes|Request to server https:\S{1,100} failed: \w{0,20}(?:Timeout|MaxRetry|Connection|Protocol)/,
      },
    ],
    failedStep: [
      {
        ...CLONE_STEP,
        pattern: /pg_basebackup exited with code|failed to bootstrap from (?:leader|replica)/,
      },
    ],
    state: leaderless,
  },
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
