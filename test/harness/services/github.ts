// The `emulate` GitHub, behind the published request schemas and GitHub's size limits.
import assert from 'node:assert';
import { freePorts } from '../support/wait.ts';
import { atMost, relay, startFront } from './front.ts';
import { spec, validator } from './specs.ts';

const TOKEN = 'ghp_s3cr3t';
const REPOSITORY = '/repos/acme/databases';
// Ajv takes `nullable` only beside a type.
const withoutNullable = (key, value) => (key === 'nullable' ? undefined : value);
const SCHEMAS = Object.fromEntries(
  Object.entries(JSON.parse(JSON.stringify(spec('github/issues.json')), withoutNullable)).map(
    ([call, schema]) => [call, validator(schema)],
  ),
);

export async function startGithub() {
  const { createEmulator } = await import('emulate');
  const [port] = await freePorts(1);
  const seed = {
    tokens: { [TOKEN]: { login: 'acme' } },
    github: { users: [{ login: 'acme' }], repos: [{ owner: 'acme', name: 'databases' }] },
  };
  const emulator = await createEmulator({ service: 'github', port, seed });
  const base = `http://127.0.0.1:${port}`;
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' };
  const call = async (method, path, body?) =>
    (await fetch(base + REPOSITORY + path, { method, headers, body: JSON.stringify(body) })).json();

  // The emulator cannot delete an issue.
  const deleted = new Set();
  const front = await startFront((request) => {
    for (const key of ['path', 'url'])
      request[key] = request[key].replace('/acme/new-name', '/acme/databases');
    const { method, body } = request;
    const path = request.path.slice(REPOSITORY.length);
    assert(request.headers['user-agent'], 'there is no User-Agent');
    if (deleted.has(Number(path.split('/')[2]))) return { status: 410 };
    if (body) SCHEMAS[`${method} ${path.replace(/\d+/, '{issue_number}')}`](body);
    atMost(256, 'the title', body?.title);
    atMost(65_536, 'the body', body?.body);
    return relay(base, request);
  });
  const { stop } = front;

  return Object.assign(front, {
    receiver: { type: 'github', token: 'env:TEST_GITHUB', repository: 'acme/databases', apiUrl: front.url },
    env: { TEST_GITHUB: TOKEN },
    person: {
      edit: (id, body) => call('PATCH', `/issues/${id}`, { body }),
      close: (id) => call('PATCH', `/issues/${id}`, { state: 'closed' }),
      remove: (id) => deleted.add(id),
      file: ({ summary }) => call('POST', '/issues', { title: summary }),
    },
    async tickets() {
      const issues = await call('GET', '/issues?state=all&per_page=100');
      return Promise.all(
        issues
          .filter(({ number }) => !deleted.has(number))
          .sort((a, b) => a.number - b.number)
          .map(async ({ number, title, body, state, state_reason: reason, labels }) => ({
            id: number,
            title,
            text: body,
            isOpen: state === 'open',
            reason,
            labels: labels.map(({ name }) => name),
            comments: (await call('GET', `/issues/${number}/comments`)).map((comment) => comment.body),
          })),
      );
    },
    async stop() {
      stop();
      await emulator.close();
    },
  });
}
