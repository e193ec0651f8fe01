// moto, behind a gateway that records each call, can refuse it, and can answer in its place.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { eventually, freePorts, listen } from '../support/wait.ts';

/** The access key of whoever sets things up. Any other names a role. */
export const ADMIN = 'admin';

export async function startMoto(path) {
  const [port] = await freePorts(1);
  const moto = spawn('moto_server', ['-H', '127.0.0.1', '-p', String(port)], {
    env: {
      PATH: path,
      PYTHONPATH: fileURLToPath(new URL('python', import.meta.url)),
      PYTHONDONTWRITEBYTECODE: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    stdio: 'ignore',
  });
  const ended = once(moto, 'close');
  const aws = { calls: [], refused: [], sent: 0, isAllowed: async () => true, intercept: () => undefined };

  const pass = ({ method, url, headers }, body) =>
    new Promise((resolve, reject) => {
      const sent = { ...headers, 'content-length': Buffer.byteLength(body) };
      forward({ host: '127.0.0.1', port, method, path: url, headers: sent }, async (answer) =>
        resolve({ status: answer.statusCode, headers: answer.headers, body: await text(answer) }),
      )
        .on('error', reject)
        .end(body);
    });
  // moto's conditional writes are not atomic across its threads.
  let turn = Promise.resolve();
  const passInTurn = (request, body) => (turn = turn.catch(() => undefined).then(() => pass(request, body)));

  async function answer(request) {
    const body = await text(request);
    const [, role, service] = /Credential=([^/]+)\/\d+\/[^/]+\/([^/]+)\//.exec(request.headers.authorization);
    const operation =
      service === 'eks' ? 'DescribeCluster' : request.headers['x-amz-target'].split('.').at(-1);
    const input = service === 'eks' ? { name: request.url.split('/').at(-1) } : JSON.parse(body);
    const call = { role, service, operation, input };
    if (role !== ADMIN) {
      aws.calls.push(call);
      if (!(await aws.isAllowed(role, service, operation, input))) {
        aws.refused.push(call);
        return {
          status: 400,
          json: {
            __type: 'AccessDeniedException',
            message: `${role} is not authorized to perform ${service}:${operation}`,
          },
        };
      }
    }
    // moto goes on with a long poll whose caller has left.
    if (input.WaitTimeSeconds) input.WaitTimeSeconds = 1;
    const proceed = (changed = input) =>
      (service === 'dynamodb' ? passInTurn : pass)(request, JSON.stringify(changed));
    const result = (await aws.intercept(call, proceed)) ?? (await proceed());
    const isRoutine = input.Entries?.every(({ DetailType }) => DetailType === 'site.heartbeat');
    if (/^(PutEvents|SendMessage)$/.test(operation) && !isRoutine) aws.sent++;
    return result;
  }

  const gateway = createServer((request, response) =>
    answer(request).then(
      ({ status = 200, json, body = JSON.stringify(json), headers }) =>
        response
          .writeHead(status, { 'content-type': headers?.['content-type'] ?? 'application/x-amz-json-1.1' })
          .end(body),
      () => response.destroy(),
    ),
  );
  const endpoint = `http://127.0.0.1:${await listen(gateway)}`;
  await eventually(() => fetch(`http://127.0.0.1:${port}/moto-api/`), 90_000);

  return Object.assign(aws, {
    endpoint,
    async stop() {
      gateway.close().closeAllConnections();
      moto.kill('SIGKILL');
      await ended;
    },
  });
}
