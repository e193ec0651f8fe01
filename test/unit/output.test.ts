import { worstFirst } from '../../cli/output/fleet.ts';
import { clusterAsText, fleetAsText } from '../../cli/output/text.ts';
import { asMarkdown, database, finding, unpainted } from '../harness/support/fleet.ts';

const many = (count, create) => Array.from({ length: count }, (_, index) => create(index));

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
