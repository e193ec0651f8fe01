// The API server's token webhook, doing what EKS and STS do between them. It shares no code with the signer.
import { createHash, createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { listen } from '../support/wait.ts';
import { secretOf } from './synth.ts';

const PARAMETERS =
  /^(Action|Version|X-Amz-(Algorithm|Credential|Date|Expires|Security-Token|Signature|SignedHeaders))$/;
const sha256 = (text) => createHash('sha256').update(text).digest('hex');
const hmac = (key, text) => createHmac('sha256', key).update(text).digest();

/** The role that signed this token for this cluster, if one did. */
export function signerOf(token, clusterName) {
  if (!token.startsWith('k8s-aws-v1.') || token.length > 4096 || token.endsWith('=')) return undefined;
  const { host, searchParams } = new URL(Buffer.from(token.slice(11), 'base64url').toString());
  const { 'X-Amz-Signature': signature, ...query } = Object.fromEntries(searchParams);
  const isWellFormed =
    /^sts\.[a-z0-9-]+\.amazonaws\.com$/.test(host) &&
    Object.keys(query).every((name) => PARAMETERS.test(name)) &&
    query.Action === 'GetCallerIdentity' &&
    Number(query['X-Amz-Expires']) <= 900;
  if (!isWellFormed) return undefined;

  const [role, ...scope] = query['X-Amz-Credential'].split('/');
  const canonicalQuery = Object.keys(query)
    .sort()
    .map((name) => `${name}=${encodeURIComponent(query[name])}`)
    .join('&');
  const canonical = [
    'GET',
    '/',
    canonicalQuery,
    `host:${host}\nx-k8s-aws-id:${clusterName}\n`,
    'host;x-k8s-aws-id',
    sha256(''),
  ];
  const toSign = [
    'AWS4-HMAC-SHA256',
    query['X-Amz-Date'],
    scope.join('/'),
    sha256(canonical.join('\n')),
  ].join('\n');
  return hmac(scope.reduce(hmac, `AWS4${secretOf(role)}`), toSign).toString('hex') === signature
    ? role
    : undefined;
}

/** Call before the lab starts. `accessEntries` gives the template's, once there is one. */
export async function startTokenWebhook(lab, clusterName, accessEntries) {
  const accepted = [];
  const server = createServer(async (request, response) => {
    const review = await json(request);
    const role = signerOf(review.spec.token, clusterName);
    const entry =
      role &&
      accessEntries().find(
        ({ props }) => props.ClusterName === clusterName && props.PrincipalArn.endsWith(`/${role}`),
      );
    if (entry) accepted.push(review.spec.token);
    const status = {
      authenticated: Boolean(entry),
      user: entry && { username: role, groups: entry.props.KubernetesGroups },
    };
    response
      .writeHead(200, { 'content-type': 'application/json' })
      .end(JSON.stringify({ ...review, status }));
  });
  const file = join(lab.dir, 'token-webhook.json');
  const clusters = [{ name: 'eks', cluster: { server: `http://127.0.0.1:${await listen(server)}` } }];
  const contexts = [{ name: 'eks', context: { cluster: 'eks' } }];
  writeFileSync(
    file,
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', clusters, contexts, 'current-context': 'eks' }),
  );
  lab.apiServerFlags['authentication-token-webhook-config-file'] = file;
  return { accepted, stop: () => server.close().closeAllConnections() };
}
