import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { worstFirst } from '../../cli/output/fleet.ts';
import { inert } from '../../cli/output/inert.ts';
import { reportAsMarkdown } from '../../cli/output/markdown.ts';
import { clusterAsText, fleetAsText } from '../../cli/output/text.ts';

const unpainted = (_, text) => text;
const finding = (cause, severity = 'warning', text = `It shows ${cause}.`) => ({
  cause,
  severity,
  summary: text,
  evidence: [{ source: text, text }],
  fix: [{ text, command: text }],
});
const database = (name, health, ...findings) => ({
  namespace: 'db',
  name,
  health,
  summary: findings.find(({ severity }) => severity !== 'info')?.summary ?? `${name} is ${health}.`,
  findings,
  conditions: [],
});
const many = (count, create) => Array.from({ length: count }, (_, index) => create(index));
const asMarkdown = (clusters, isFleet = true) =>
  reportAsMarkdown({ clusters, observedAt: '2026-11-02T10:00:00Z' }, isFleet);

describe('a fleet', () => {
  const small = [
    database('a', 'Healthy'),
    database('b', 'Healthy', finding('BackupOverdue', 'info')),
    database('c', 'Paused'),
    database('d', 'Down', finding('DiskFull')),
    {
      ...database('e', 'Down', finding('StorageLost')),
      conditions: [{ type: 'Unrecoverable', status: 'True' }],
    },
  ].sort(worstFirst);
  const large = [
    ...many(600, (index) => database(`fine-${index}`, 'Healthy')),
    ...many(399, (index) => database(`full-${index}`, 'Down', finding('DiskFull'))),
    database('rare', 'Degraded', finding('CloneFailed')),
  ].sort(worstFirst);

  test('opens with a table, worst first, and gives details only where there are findings', () => {
    const text = fleetAsText(small, unpainted);
    expect(text.split('\n').slice(0, 8)).toEqual([
      '5 databases: 2 Down, 1 Paused, 2 Healthy',
      '',
      'NAMESPACE  NAME  HEALTH   CAUSE                        SUMMARY',
      'db         e     Down     StorageLost (unrecoverable)  It shows StorageLost.',
      'db         d     Down     DiskFull                     It shows DiskFull.',
      'db         c     Paused   -                            c is Paused.',
      'db         b     Healthy  BackupOverdue (advice)       It shows BackupOverdue.',
      'db         a     Healthy  -                            a is Healthy.',
    ]);
    expect(text.match(/^db\/\w/gm)).toEqual(['db/e', 'db/d', 'db/b']);
  });

  test.each([60, 76])('its table fits a terminal of %i columns', (width) => {
    const [, table] = fleetAsText(small, unpainted, width).split('\n\n');
    expect(Math.max(...table.split('\n').map((line) => line.length))).toBeLessThanOrEqual(width);
  });

  test('of 1,000 lists every troubled database, counts the rest, and explains each cause', () => {
    const text = fleetAsText(large, unpainted);
    expect(text.match(/^db +\S+ +(Down|Degraded) /gm)).toHaveLength(400);
    expect(text).not.toContain('fine-');
    expect(text).toContain('Not listed: 600 Healthy.');
    expect(text.match(/^db\//gm)).toHaveLength(20);
    expect(text).toContain('db/rare  Degraded: CloneFailed');
    expect(text).toContain('The details of 380 more databases are left out.');
  });

  test('of 1,000 fits a ticket, however long its findings are, and says what it left out', () => {
    const wordy = large.map((cluster) =>
      cluster.health === 'Down'
        ? database(cluster.name, 'Down', finding('DiskFull', 'critical', '@ '.repeat(300)))
        : cluster,
    );
    const markdown = asMarkdown(wordy);
    expect(markdown.length).toBeLessThanOrEqual(32_767);
    const rows = markdown.match(/^\| db\//gm).length;
    expect(markdown).toContain(`Not listed: ${399 - rows} Down, 1 Degraded, 600 Healthy.`);
    expect(markdown).toContain('## db/rare: Degraded');
  });
});

test('advice is shown as advice, and never as the cause', () => {
  const advised = database('pg', 'Healthy', finding('BackupOverdue', 'info'));
  expect(clusterAsText(advised, unpainted)).toMatch(
    /^db\/pg {2}Healthy\n {2}pg is Healthy.\n\n {2}Advice \(BackupOverdue\): It shows/,
  );
  expect(asMarkdown([advised], false)).toMatch(
    /^## db\/pg: Healthy\n\npg is Healthy.\n\n### Advice: BackupOverdue\n/,
  );
});

describe('text from a cluster', () => {
  const renderer = new MarkdownIt({ html: true, linkify: true });
  const pieces = [
    ...'` ``` ~~~ | \\ * _ ~ # - + = > < ! [ ] ( ) { } : . " $ & 1. 1) --- a b'.split(' '),
    ...['@team', '[~admin]', '#12', 'GH-12', 'OPS-7', 'deadbeef1', ':fire:', '&#64;x', '<img src=x>', '<!--'],
    ...['https://example.com', 'www.example.com', 'example.com', 'me@example.com', '[x](y)', '![x](y)'],
    ...[' ', '    ', '\n', '\n\n', '\r', '\x1b[2J', '\x1b]8;;x\x07', '\x9b', '\u202e'],
  ];
  const hostile = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
    .map((chosen) => chosen.join(''));
  const saying = (text) => [database('pg', 'Down', finding('DiskFull', 'critical', text))];
  const holds = (check) => fc.assert(fc.property(hostile, check), { seed: 4, numRuns: 1000 });

  test('adds no block, link, markup or mention to rendered Markdown', () => {
    const blocks = (tokens) => tokens.map(({ type }) => type);
    const expected = blocks(renderer.parse(asMarkdown(saying('x')), {}));
    holds((text) => {
      fc.pre(inert(text) !== '');
      const tokens = renderer.parse(asMarkdown(saying(text)), {});
      expect(blocks(tokens)).toEqual(expected);
      const inline = tokens
        .filter(({ content }) => content !== '**Fix**')
        .flatMap(({ children }) => children ?? []);
      const prose = inline.filter(({ type }) => type !== 'code_inline');
      expect(prose.filter(({ type }) => type !== 'text')).toEqual([]);
      expect(prose.map(({ content }) => content).join(' ')).not.toMatch(
        /[@#[{$!<]|GH-12|OPS-7|\bdeadbeef1\b|:fire:|example\.com/,
      );
    });
  });

  test('adds no control character and no line on a terminal', () => {
    const lines = fleetAsText(saying('x'), unpainted).split('\n').length;
    holds((text) => {
      const printed = fleetAsText(saying(text), unpainted).split('\n');
      expect(printed).toHaveLength(lines);
      expect(printed.join('')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    });
  });

  test('stays readable where it is ordinary', () => {
    expect(inert('pg-1 (the primary) needs 1.5Gi, says "quota": raise requests.cpu.')).toBe(
      'pg-1 (the primary) needs 1.5Gi, says "quota": raise `requests.cpu`.',
    );
  });
});
