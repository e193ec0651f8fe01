import type { AuditRecord } from '../../shared/core/model/audit.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { wholeSeconds } from '../../shared/core/text/time.ts';
import type { Paint } from './colour.ts';

export function recordAsText(
  { time, site, database, action, outcome, reason }: AuditRecord,
  paint: Paint,
  withSite = false,
): string {
  const what = outcome === 'done' ? action : `${action} (${outcome})`;
  const style = outcome === 'failed' ? 'red' : action.startsWith('incident.') ? 'yellow' : 'cyan';
  return [
    paint('dim', wholeSeconds(time)),
    paint('bold', database ? `${withSite ? `${plain(site)}:` : ''}${pathOf(database)}` : plain(site)),
    paint(style, what),
    plain(reason),
  ].join('  ');
}
