// What an instance cannot get from Kubernetes or from its peers.
import { anyOf, type Signature } from './signature.ts';

export const network: Signature = {
  cause: 'NetworkBlocked',
  pattern: anyOf(
    /"https:\/\/[^/"]{1,200}\/(?=api\b|apis\b|version\b)[^"]{0,300}": (?:(?:dial|read|proxyconnect) tcp|EOF|context deadline exceeded|net\/http: (?:TLS handshake timeout|request canceled))/,
    /Get https:\/\/[^/ ]{1,100}\/api[^\s:]{0,300}: dial tcp|while getting (?:the )?cluster: dial tcp/,
    /K8sConnectionFailed|No more (?:K8s )?API server nodes|Request to server https:\S{1,100} failed: \w{0,20}(?:Timeout|MaxRetry|Connection|Protocol)/,
  ),
  meaning: 'cannot reach the Kubernetes API',
  circumstantial: true,
};

export const certificate: Signature = {
  cause: 'CertificateExpiring',
  pattern:
    /(?:could not connect to the primary|pg_basebackup: |pg_rewind: ).{1,300}certificate (?:has )?expired/,
  meaning: 'cannot connect to the server that it copies from, because a certificate has expired',
  advice: "Renew the replication client's certificate, and check the server's and the CA's.",
};

const noLeader = { cause: 'NoLeader', circumstantial: true } as const;

/** Patroni's reasons for not leading. They describe the state, so any cause of it comes first. */
export const leaderless: Signature[] = [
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
