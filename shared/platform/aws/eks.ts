import { Sha256 } from '@aws-crypto/sha256-js';
import { DescribeClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Connection } from '../kube/connection.ts';
import { agentFor, withExtraCas } from '../net/agents.ts';
import { attempt, clientSettings } from './clients.ts';

export async function connectToEks(clusterName: string): Promise<Connection> {
  const client = new EKSClient(clientSettings());
  const { cluster } = await attempt(
    `describe EKS cluster ${clusterName}`,
    client.send(new DescribeClusterCommand({ name: clusterName })),
  );
  const server = cluster?.endpoint;
  if (!server) throw new Error(`EKS cluster ${clusterName} has no endpoint yet`);
  const ca = withExtraCas(Buffer.from(cluster.certificateAuthority?.data ?? '', 'base64'));
  return {
    server,
    context: clusterName,
    namespace: 'default',
    authenticate: async () => ({
      // A transport keeps the first, so that each has connections of its own.
      agent: agentFor(server, { ca }),
      ca,
      headers: { authorization: `Bearer ${await tokenFor(clusterName, client)}` },
    }),
  };
}

/** A presigned GetCallerIdentity that is bound to one cluster. Signing is local: EKS makes the call, not we. */
async function tokenFor(clusterName: string, { config }: EKSClient): Promise<string> {
  const region = await config.region();
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const signer = new SignatureV4({ service: 'sts', region, credentials: config.credentials, sha256: Sha256 });
  const { query } = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: 60 },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>).toString()}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
