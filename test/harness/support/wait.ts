import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

/** Repeats `check` until it stops throwing, and returns its result. */
export async function eventually(check, timeout = 45_000, pause = 100) {
  const deadline = Date.now() + timeout;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(pause);
    }
  }
}

/** Repeats `check` until it returns something truthy. */
export function until(what, check, timeout?, pause?) {
  return eventually(
    async () => {
      const result = await check();
      if (!result) throw new Error(`gave up waiting for ${what}`);
      return result;
    },
    timeout,
    pause,
  );
}

/** Fails as soon as `check` throws within the period. */
export async function throughout(period, check) {
  for (const deadline = Date.now() + period; Date.now() < deadline; await sleep(200)) await check();
}

export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

// Below the ephemeral range and apart for each Jest worker, so that nothing takes a port before its program binds it.
let nextPort = 20_000 + (Number(process.env.JEST_WORKER_ID ?? 0) % 6) * 2000 + randomInt(1000);

export async function freePorts(count) {
  const ports = [];
  while (ports.length < count) {
    const port = nextPort++;
    try {
      const server = createServer();
      await once(server.listen(port, '127.0.0.1'), 'listening');
      await once(server.close(), 'close');
      ports.push(port);
    } catch (error) {
      if (error.code !== 'EADDRINUSE') throw error;
    }
  }
  return ports;
}
