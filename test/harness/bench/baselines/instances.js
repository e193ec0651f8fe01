// Serves a real primary's metrics at the address of every database, with that database's name for its replicas.
import { readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';

const { addresses, tls } = JSON.parse(process.argv[2]);
const indexes = new Map(addresses.map((address, index) => [address, index]));
const reply = readFileSync(new URL('../../../fixtures/primary.prom', import.meta.url), 'utf8').split(
  /(?<=application_name=")pg(?=-\d")/,
);

const serve = ({ socket }, response) => response.end(reply.join(`pg-db${indexes.get(socket.localAddress)}`));
// The benchmark has a network namespace of its own.
(tls ? https.createServer(tls, serve) : http.createServer(serve)).listen(9187, '0.0.0.0', () =>
  console.log('ready'),
);
