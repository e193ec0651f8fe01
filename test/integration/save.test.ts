// `diagnose --save`, and an instance's replies as people save them.
import { cpSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { strFromU8, unzipSync } from 'fflate';
import { Recorder } from '../../cli/dump/save.ts';
import { savedSource } from '../../cli/dump/source.ts';
import { examinationReport } from '../../cli/report.ts';
import { examine } from '../../shared/core/examine.ts';
import { configSchema } from '../../shared/platform/config/schema.ts';
import { casesIn, reportOn } from '../harness/cases/cases.ts';
import { pgwhy, ROOT } from '../harness/support/cli.ts';
import { expectOneLine } from '../harness/support/e2e.ts';

const dir = mkdtempSync(join(tmpdir(), 'pgwhy-save-'));
afterAll(() => rmSync(dir, { recursive: true }));

const real = casesIn(`${ROOT}/test/fixtures/cases-real`);
const slot = real.find(({ name }) => name === 'inactive-slot');
const config = configSchema.parse({});

test.each([...real, ...casesIn(`${ROOT}/test/fixtures/cases`)].map((each, index) => ({ ...each, index })))(
  '$name is diagnosed alike from what is saved of it',
  async ({ path, expected, index }) => {
    const zip = join(dir, `${index}.zip`);
    const source = await savedSource([path], Date.parse(expected.at), config);
    const recorder = new Recorder(source.reader);
    const examination = await examine(source.snapshots[0], recorder.reader, config);
    await recorder.save(zip, [examination]);
    const replay = await savedSource([zip], undefined, config);
    expect(examinationReport(await examine(replay.snapshots[0], replay.reader, config))).toEqual(
      examinationReport(examination),
    );
  },
);

function copyOfSlot(change) {
  const path = mkdtempSync(join(dir, 'case-'));
  cpSync(slot.path, path, { recursive: true });
  const edit = (file, next) => writeFileSync(join(path, file), next(readFileSync(join(path, file), 'utf8')));
  change({ edit, at: (file) => join(path, file) });
  return { ...slot, path };
}
const diagnose = ({ path, expected }, ...args) =>
  pgwhy(['diagnose', '-f', path, '--at', expected.at, ...args]);

test('the zip holds the replies, and no secret that was in one', async () => {
  const leaky = copyOfSlot(({ edit }) => {
    edit(
      'metrics/pg-1.prom',
      (text) =>
        `${text}cnpg_backends_total{application_name="x password=hunter2",datname="app"} 1\ncustom{card="hunter2"} 1\n`,
    );
    edit('status/pg-1.json', (text) => text.replace('{', '{"conninfo":"hunter2",'));
  });
  const zip = join(dir, 'leaky.zip');
  expect(await diagnose(leaky, 'pg', '--save', zip)).toMatchObject({ code: 1, stderr: '' });
  const files = Object.entries(unzipSync(readFileSync(zip))).map(([name, bytes]) => [name, strFromU8(bytes)]);
  expect(files.map(([name]) => name)).toEqual([
    'diagnosis.md',
    'snapshot.json',
    'metrics/pg-1.prom',
    'status/pg-1.json',
  ]);
  expect(files.join()).not.toContain('hunter2');
  expect(await pgwhy(['diagnose', '-f', zip])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('old_standby'),
    stderr: '',
  });
});

test.each([
  [['--save', 'x.zip'], /needs the name of one database/],
  [['pg', '--save', 'x.yaml'], /ends in \.zip/],
])('%j is refused', async (args, words) => {
  expectOneLine(await diagnose(slot, ...args), words);
});

test('a zip that cannot be written is said so, after the diagnosis', async () => {
  const { code, stdout, stderr } = await diagnose(slot, 'pg', '--save', join(dir, 'no/such.zip'));
  expect([code, stdout, stderr]).toEqual([
    2,
    expect.stringContaining('SlotRetainsWAL'),
    expect.stringMatching(/cannot write .*such\.zip/),
  ]);
});

const both =
  (next) =>
  ({ edit }) =>
    ['metrics/pg-1.prom', 'status/pg-1.json'].forEach((file) => edit(file, next));

test.each([
  ['with CRLF and a byte order mark', both((text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`)],
  ['as UTF-16', both((text) => Buffer.from(`\uFEFF${text}`, 'utf16le'))],
  [
    'with .txt added',
    ({ at }) =>
      ['metrics/pg-1.prom', 'status/pg-1.json'].forEach((file) => renameSync(at(file), at(`${file}.txt`))),
  ],
  ['through jq', ({ edit }) => edit('status/pg-1.json', (text) => JSON.stringify(JSON.parse(text), null, 2))],
  [
    'with timestamps',
    ({ edit }) => edit('metrics/pg-1.prom', (text) => text.replace(/^cnpg.*/gm, '$& 1798321520000')),
  ],
])('replies saved %s give the same result', async (_, change) => {
  expect(await reportOn(copyOfSlot(change))).toEqual(await reportOn(slot));
});

test.each([
  ['empty', () => '', /pg-1\.prom is empty/],
  ['a web page', () => '<html>', /none of CloudNativePG's series.*not JSON/],
  [
    "the API server's refusal",
    () => '{"kind":"Status","apiVersion":"v1","message":"pods is forbidden"}',
    /pods is forbidden/,
  ],
])('a reply that is %s is unknown, and named', async (_, next, words) => {
  const { code, stdout, stderr } = await diagnose(copyOfSlot(both(next)), '-o', 'json');
  expect(JSON.parse(stdout).clusters[0]).toMatchObject({
    health: 'Healthy',
    unread: [{ source: 'Metrics of Pod/pg-1' }, { source: 'Status of Pod/pg-1' }],
  });
  expect([code, stderr]).toEqual([0, expect.stringMatching(words)]);
});
