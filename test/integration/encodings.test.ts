// Every kind of file that pgwhy reads, in the encodings that editors and shells save.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { savedLog, savedOperatorLog } from '../../cli/dump/logs.ts';
import { readSaved } from '../../cli/dump/read.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { readKubeconfig } from '../../shared/platform/kube/kubeconfig-file.ts';
import { resolveSecret } from '../../shared/platform/secrets/resolve.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { dialect } from '../harness/support/logs.ts';
import { LOST_CONTROL_FILE } from '../harness/support/objects.ts';
import { World } from '../harness/support/world.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-encodings-'));
afterAll(() => rmSync(dir, { recursive: true }));

function folder(files) {
  const root = mkdtempSync(join(dir, 'in-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(root, name), content);
  return root;
}
const file = (name, content) => join(folder({ [name]: content }), name);

const utf16 = (text) => Buffer.from(text, 'utf16le');
const utf32 = (text) => Buffer.from(Uint32Array.from(text, (letter) => letter.codePointAt(0)).buffer);
const windows1252 = (text) => Buffer.from(text, 'latin1');

const pod = (name) => `apiVersion: v1\nkind: Pod\nmetadata:\n  name: ${name}\n`;
const nameIn = async (path) => (await readSaved([path])).objects[0].object.metadata.name;

describe.each([
  [
    'a configuration',
    'receivers:\n  chat: { type: slack, token: "env:T", channel: café }\n',
    async (path) => (await loadConfig(path)).receivers.chat.channel,
  ],
  ['a kubeconfig', 'current-context: café\n', async (path) => readKubeconfig(path)['current-context']],
  ['a secret', 'café\n', (path) => resolveSecret(`file:${path}`)],
  ['a dump', pod('café'), nameIn],
  ['a dump in a folder', pod('café'), (path) => nameIn(dirname(path))],
])('%s', (_, text, read) => {
  test.each([
    ['UTF-8', text],
    ['UTF-8 with a BOM and CRLF', `\uFEFF${text.replaceAll('\n', '\r\n')}`],
    ['UTF-16LE with a BOM', utf16(`\uFEFF${text}`)],
    ['UTF-16BE with a BOM', utf16(`\uFEFF${text}`).swap16()],
  ])('is read in %s', async (_, content) => expect(await read(file('a.yaml', content))).toBe('café'));

  test('may hold a replacement character of its own', async () => {
    expect(await read(file('a.yaml', text.replace('é', '\uFFFD')))).toBe('caf\uFFFD');
  });

  test.each([
    ['UTF-16LE without a BOM', utf16(text)],
    ['UTF-16BE without a BOM', utf16(text).swap16()],
    ['UTF-32LE', utf32(`\uFEFF${text}`)],
    ['UTF-32BE', utf32(`\uFEFF${text}`).swap32()],
    ['Windows-1252', windows1252(text)],
  ])('is refused in %s', (_, content) =>
    expect(read(file('a.yaml', content))).rejects.toThrow(/a\.yaml.* save it as UTF-8$/),
  );
});

test('an unreadable dump is not skipped because another lies beside it', async () => {
  const root = folder({ 'a.yaml': pod('a'), 'b.yaml': utf16(pod('b')) });
  await expect(readSaved([root])).rejects.toThrow(/b\.yaml .*save it as UTF-8/);
});

test('an unrelated file in Windows-1252 does not stop a folder from being read', async () => {
  expect(await nameIn(folder({ 'a.yaml': pod('a'), 'values.yaml': windows1252('owner: José') }))).toBe('a');
});

test('a character may straddle the first 4 KiB, from which the content is judged', async () => {
  for (const padding of ['', ' '])
    expect(await nameIn(file('a', `${pod('a')}#${padding}${'é'.repeat(4096)}`))).toBe('a');
});

describe('a saved log', () => {
  const objects = { 'all.json': JSON.stringify(World.serving().objects) };
  const request = { pod: 'pg-1', container: 'postgres', previous: true, dialect };

  test.each([
    ['an invalid byte', windows1252(`café\n${LOST_CONTROL_FILE}`)],
    ['a NUL', `\0\n${LOST_CONTROL_FILE}`],
    ['half a character at its end', Buffer.from(`${LOST_CONTROL_FILE}\né`).subarray(0, -1)],
    ['half a UTF-16 character at its end', utf16(`\uFEFF${LOST_CONTROL_FILE}\né`).subarray(0, -1)],
  ])('is read despite %s', async (_, content) => {
    const { logs } = await readSaved([folder({ ...objects, 'pg-1.log': content })]);
    expect((await savedLog(logs, request)).lines.join()).toContain('global/pg_control');
  });

  test('is cut to whole lines, wherever its tail begins', async () => {
    const line = '€'.repeat(333);
    const { logs } = await readSaved([folder({ 'operator.log': `\n${`${line}\n`.repeat(5000)}` })]);
    expect([...new Set((await savedOperatorLog(logs)).trimEnd().split('\n'))]).toEqual([line]);
  });

  test('in UTF-16 without a BOM is named, and the objects are still diagnosed', async () => {
    const root = folder({ ...objects, 'pg-1.log': utf16(LOST_CONTROL_FILE) });
    const { code, stderr } = await pgwhy(['diagnose', '-f', root]);
    expect(stderr).toMatch(/pg-1\.log was skipped: .*save it as UTF-8/);
    expect(code).toBe(0);
  });
});
