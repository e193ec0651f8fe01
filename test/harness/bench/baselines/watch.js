// The least that it takes to talk to the lab's API server.
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';

export function connect({ server, token, ca }) {
  const agent = new Agent({ keepAlive: true, ca });
  const send = (method, path, body) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json-patch+json' };
      request(server + path, { method, agent, headers }, resolve)
        .on('error', reject)
        .end(body && JSON.stringify(body));
    });
  const json = async (...call) => JSON.parse(Buffer.concat(await (await send(...call)).toArray()));
  return {
    get: async (path) => (await send('GET', path)).toArray(),
    patch: (path, operations) => json('PATCH', path, operations),
    /** From now on. Returns the function that ends it. */
    async watch(path, each) {
      let { resourceVersion } = (await json('GET', `${path}&limit=1`)).metadata;
      let input;
      async function open() {
        input = await send('GET', `${path}&watch=true&resourceVersion=${resourceVersion}`);
        createInterface({ input })
          .on('line', (line) => {
            const { type, object } = JSON.parse(line);
            if (type === 'ERROR') throw new Error(object.message);
            ({ resourceVersion } = object.metadata);
            each(object);
          })
          .on('error', () => undefined);
        // The API server ends a watch that falls behind.
        input.on('end', open);
      }
      await open();
      return () => input.destroy();
    },
  };
}
