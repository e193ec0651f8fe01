// `kubectl exec` over a WebSocket: the first byte of each message names its stream. There is no terminal.
import { once } from 'node:events';
import { WebSocketServer } from 'ws';
import { exitCode } from './runtime.ts';

const [STDIN, STDOUT, STDERR, STATUS, CLOSE] = [0, 1, 2, 3, 255];
const PROTOCOLS = ['v5.channel.k8s.io', 'v4.channel.k8s.io'];

const sockets = new WebSocketServer({
  noServer: true,
  handleProtocols: (offered) => PROTOCOLS.find((protocol) => offered.has(protocol)) ?? false,
});

function statusFor(code) {
  if (code === 0) return { status: 'Success' };
  return {
    status: 'Failure',
    reason: 'NonZeroExitCode',
    message: `command terminated with non-zero exit code: ${code}`,
    details: { causes: [{ reason: 'ExitCode', message: String(code) }] },
  };
}

export function serveExec(process, query, request, connection, head) {
  sockets.handleUpgrade(request, connection, head, async (socket) => {
    const send = (stream, data) => socket.send(Buffer.concat([Buffer.of(stream), Buffer.from(data)]));
    const child = process.exec(query.getAll('command'));
    child.stdin.on('error', () => undefined);
    if (!query.has('input')) child.stdin.end();
    child.stdout.on('data', (data) => query.has('output') && send(STDOUT, data));
    child.stderr.on('data', (data) => query.has('error') && send(STDERR, data));
    socket.on('message', (data) => {
      if (data[0] === STDIN) child.stdin.write(data.subarray(1));
      if (data[0] === CLOSE) child.stdin.end();
    });
    socket.on('error', () => undefined).on('close', () => child.stdin.end());
    send(STATUS, JSON.stringify(statusFor(exitCode(await once(child, 'close')))));
    socket.close(1000);
  });
}
