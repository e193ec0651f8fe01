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

export async function freePorts(count) {
  const servers = Array.from({ length: count }, () => createServer());
  const ports = await Promise.all(servers.map(listen));
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
