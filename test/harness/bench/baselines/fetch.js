// Fetches every database's metrics once a minute, evenly spread, and discards them.
import http from 'node:http';
import https from 'node:https';
import { createSecureContext } from 'node:tls';

const { addresses, isTls, proxy } = JSON.parse(process.argv[2]);
const secureContext = createSecureContext({ ecdhCurve: 'X25519' });
const agent = proxy && new https.Agent({ keepAlive: true, ca: proxy.ca });
const discard = (response) => response.resume();

function fetchOne(index) {
  const pod = `/api/v1/namespaces/team-${index % 50}/pods/pg-db${index}-1:9187`;
  if (proxy)
    return https.get(
      `${proxy.server}${pod}/proxy/metrics`,
      { agent, headers: { authorization: `Bearer ${proxy.token}` } },
      discard,
    );
  const options = { host: addresses[index], port: 9187, path: '/metrics', agent: false };
  return isTls
    ? https.get({ ...options, secureContext, rejectUnauthorized: false }, discard)
    : http.get(options, discard);
}

const [startedAt, pause] = [performance.now(), 60_000 / addresses.length];
let count = 0;
setInterval(() => {
  while (count * pause < performance.now() - startedAt) fetchOne(count++ % addresses.length);
}, pause);
console.log('ready');
