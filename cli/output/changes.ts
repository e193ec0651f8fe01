import type { Change, FieldChange } from '../../shared/core/model/diagnosis.ts';
import { operatorNamed } from '../../shared/core/operators/operators.ts';
import { formatDuration, instant, SECOND } from '../../shared/core/text/time.ts';
import type { ClusterReport } from '../report.ts';
import { rootOf } from './fleet.ts';

/** One sentence for each, timed against the start of the first finding. */
export function describeChanges(cluster: ClusterReport): string[] {
  const since = rootOf(cluster)?.since;
  return (cluster.changes ?? []).map((change) => {
    const { time, manager = 'someone', object, among } = change;
    const of =
      object.kind === operatorNamed(cluster.operator).resource.kind
        ? ''
        : ` of ${object.kind}/${object.name}`;
    const what = among ? `one or more of ${among.map(describeField).join('; ')}` : describeField(change);
    return `${time}${since ? offset(change, since) : ''}: ${manager} changed ${what}${of}`;
  });
}

function describeField({ field, from, to }: FieldChange): string {
  const value = (word: string, text?: string): string =>
    text === undefined ? '' : ` ${word} ${text || '""'}`;
  return `${field}${value('from', from)}${value('to', to)}`;
}

function offset({ time }: Change, since: string): string {
  const gap = instant(since) - instant(time);
  if (Math.abs(gap) < SECOND) return ', as it began';
  return `, ${formatDuration(Math.abs(gap))} ${gap > 0 ? 'before' : 'after'} it began`;
}
