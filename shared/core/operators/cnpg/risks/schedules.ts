import type { Risk } from '../../../risks/risk.ts';
import type { Subject } from '../../../risks/subject.ts';
import { edit, risk } from '../../../risks/wording.ts';
import { memoize } from '../../../text/memoize.ts';
import { formatDuration } from '../../../text/time.ts';
import { nextRun } from '../cron.ts';
import { SCHEDULES, type Schedule } from './schemas.ts';

const paceOf = memoize((line: string): string | undefined => {
  const first = nextRun(line, Date.UTC(2026, 0, 1));
  if (first === undefined || first === Infinity) return first ? 'never' : undefined;
  return `every ${formatDuration((nextRun(line, first) ?? first) - first)}`;
});

export function scheduleMisread(subject: Subject, schedule: Schedule): Risk[] {
  const fields = schedule.spec.schedule?.trim().split(/\s+/) ?? [];
  if (fields.length !== 5 || !fields.every((each) => /^[\w*?,/-]{1,60}$/.test(each))) return [];
  const given = fields.join(' ');
  // Sunday is 0 only.
  const days = (fields[4] ?? '').replace(/\b([0-6])-7(?=,|$)/, '$1-6,0').replace(/(?<=^|,)7(?=,|$)/, '0');
  const meant = `0 ${fields.slice(0, 4).join(' ')} ${days}`;
  const [actual, intended] = [paceOf(given), paceOf(meant)];
  const effect = actual
    ? `so it runs ${actual}${intended ? `, not ${intended}` : ''}`
    : 'and so refuses it: no backup would be taken';
  return [
    risk(
      subject,
      'ScheduleMisread',
      {
        level: 'high',
        summary: `CloudNativePG reads the schedule "${given}" of ${schedule.metadata.name} with seconds first, ${effect}.`,
        evidence: [{ source: `spec.schedule of ScheduledBackup/${schedule.metadata.name}`, text: given }],
        fix: [
          edit(
            subject,
            'change',
            'Put the seconds in front.',
            { spec: { schedule: intended ? meant : '<SCHEDULE>' } },
            [SCHEDULES, schedule],
          ),
        ],
        path: ['spec', 'schedule'],
      },
      [SCHEDULES, schedule],
    ),
  ];
}
