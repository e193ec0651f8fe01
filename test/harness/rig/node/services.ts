// Stands in for kube-proxy and DNS. A Service listens only while it has a ready endpoint, and otherwise refuses.
import { randomInt } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { watch } from '../api.ts';
import { inMemory } from '../state.ts';

let [services, slices, backends] = [new Map(), new Map(), new Map()];
const listeners = new Map();

/** Kubernetes mirrors the Endpoints of a Service without a selector into slices too. */
const slicesOf = ({ metadata: { namespace, name } }) =>
  [...slices.values()].filter(
    ({ metadata }) =>
      metadata.namespace === namespace && metadata.labels?.['kubernetes.io/service-name'] === name,
  );
const readyIn = (slice) => (slice.endpoints ?? []).filter(({ conditions }) => conditions?.ready !== false);
const hasAddress = ({ spec }) => spec.clusterIP && spec.clusterIP !== 'None';

function namesOf(service) {
  const { name } = service.metadata;
  if (hasAddress(service)) return [[service.spec.clusterIP, name]];
  return slicesOf(service)
    .flatMap(readyIn)
    .flatMap(({ addresses: [ip], hostname }) => [
      [ip, name],
      ...(hostname ? [[ip, `${hostname}.${name}`]] : []),
    ]);
}

/** Brings the /etc/hosts of a namespace's pods up to date, and returns its path. */
export function hostsFile(home) {
  const lines = [...services.values()].flatMap((service) => {
    const { namespace } = service.metadata;
    const endings = ['.svc.cluster.local', '.svc', ''].map((ending) => `.${namespace}${ending}`);
    if (namespace === home) endings.push('');
    return namesOf(service).map(
      ([ip, name]) => `${ip} ${endings.map((ending) => name + ending).join(' ')}\n`,
    );
  });
  const [file, text] = [inMemory('hosts', home), `127.0.0.1 localhost\n${lines.join('')}`];
  const before = existsSync(file) ? readFileSync(file, 'utf8') : '';
  // Overwritten in place, since pods have it mounted, and never emptied under a reader.
  if (before.trimEnd() !== text.trimEnd())
    writeFileSync(file, text.padEnd(before.length, '\n'), { flag: before ? 'r+' : 'w' });
  return file;
}

function backendsOf(service) {
  return service.spec.ports.map(({ name = '', port }) => [
    `${service.spec.clusterIP}:${port}`,
    slicesOf(service).flatMap((slice) => {
      const target = slice.ports?.find((candidate) => (candidate.name ?? '') === name);
      return target ? readyIn(slice).map(({ addresses: [host] }) => ({ host, port: target.port })) : [];
    }),
  ]);
}

function listen(address) {
  const [host, port] = address.split(':');
  const options = { allowHalfOpen: true, noDelay: true };
  return createServer(options, (client) => {
    const choices = backends.get(address);
    const server = connect({ ...choices[randomInt(choices.length)], ...options });
    client.on('error', () => server.destroy());
    server.on('error', () => client.destroy());
    client.pipe(server).pipe(client);
  })
    .on('error', (error) => console.error(error.message))
    .listen(Number(port), host);
}

function reconcile() {
  for (const namespace of readdirSync(inMemory('hosts'))) hostsFile(namespace);
  const all = [...services.values()].filter(hasAddress).flatMap(backendsOf);
  backends = new Map(all.filter(([, choices]) => choices.length > 0));
  for (const [address, listener] of listeners) {
    if (backends.has(address)) continue;
    listener.close();
    listeners.delete(address);
  }
  for (const address of backends.keys()) if (!listeners.has(address)) listeners.set(address, listen(address));
}

export function startServices() {
  mkdirSync(inMemory('hosts'));
  services = watch('/api/v1/services', reconcile);
  slices = watch('/apis/discovery.k8s.io/v1/endpointslices', reconcile);
}
