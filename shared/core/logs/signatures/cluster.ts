// What an instance cannot get from Kubernetes or from its peers.
import { anyOf, type Signature } from './signature.ts';

export const network: Signature = {
  cause: 'NetworkBlocked',
  pattern: anyOf(
    /"https:\/\/[^/"]{1,200}\/(?=api\b|apis\b|version\b)[^"]{0,250}": (?:(?:dial|read|proxyconnect) tcp|EOF|Service Unavailable|Bad Gateway|context deadline exceeded|net\/http: (?:TLS handshake timeout|request canceled))/,
    /Get https:\/\/[^/ ]{1,100}\/api[^\s:]{0,300}: dial tcp|while getting (?:the )?cluster: dial tcp/,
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
