// The lab's client pointed at the rig, with watches.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { apiClient } from '../lab/api.ts';
import { sleep } from '../support/wait.ts';
import { API_ADDRESS, inState, settings } from './state.ts';

const server = `https://${API_ADDRESS}`;
const credentials = () => ({ ca: readFileSync(inState('certs/apiserver.crt')), token: settings().token });

let client;
export const api = () => (client ??= apiClient({ server, ...credentials() }));

export const timestamp = (time = Date.now()) => new Date(time).toISOString().replace(/\.\d+/, '');

/** For `catch`: gives undefined if the object does not exist. */
export function unlessMissing(error) {
  if (error.status !== 404) throw error;
}

/** Calls `changed(object, isGone)` for every object and then for every change, for ever. Returns them by UID. */
export function watch(path, changed) {
  const known = new Map();
  function note(object, isGone) {
    if (isGone) known.delete(object.metadata.uid);
    else known.set(object.metadata.uid, object);
    changed(object, isGone);
  }

  async function listAndWatch() {
    const { items, metadata } = await api().call('GET', path);
    const listed = new Set(items.map((item) => item.metadata.uid));
    for (const [uid, object] of known) if (!listed.has(uid)) note(object, true);
    for (const item of items) note(item, false);

    const { ca, token } = credentials();
    const url = `${server}${path}?watch=1&resourceVersion=${metadata.resourceVersion}`;
    const options = { ca, agent: false, headers: { authorization: `Bearer ${token}` } };
    const [response] = await once(get(url, options), 'response');
    for await (const line of createInterface({ input: response })) {
      const { type, object } = JSON.parse(line);
      if (type === 'ERROR') return void response.destroy();
      note(object, type === 'DELETED');
    }
  }

  void (async () => {
    for (; ; await sleep(1000)) await listAndWatch().catch((error) => console.error(path, error));
  })();
  return known;
}

/** Makes a function that runs its tasks one after another, and logs those that fail. */
export function inTurn() {
  let last = Promise.resolve();
  return (task) => (last = last.then(task).catch((error) => console.error(error.message)));
}
