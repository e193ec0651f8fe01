import * as z from 'zod';
import { UserError } from '../../../shared/core/model/errors.ts';
import { pathOf } from '../../../shared/core/model/names.ts';
import { DAY, timestamp } from '../../../shared/core/text/time.ts';
import { misspelling, readHistory } from '../../records/history.ts';
import { ID } from '../../records/select.ts';
import { ARGUMENTS, fitting, tool, untrusted } from '../tool.ts';

export const history = tool({
  name: 'history',
  description:
    "Shows the latest of pgwhy's audit trail, oldest first: each change of a diagnosis, each step of an incident, " +
    'and what pgwhy sent or did. Without a name or since, it covers the last 24 hours.',
  input: z.strictObject({ name: ARGUMENTS.nameOrId, namespace: ARGUMENTS.namespace, since: ARGUMENTS.since }),
  async answer({ options, config }, name) {
    const since = options.since ?? (name ? undefined : Date.now() - DAY);
    const records = await readHistory({ ...options, since }, config, name);
    const problem = records.length === 0 && (await misspelling(options, config, name));
    if (problem) throw new UserError(problem);
    const { shown, omitted } = fitting(records.reverse(), (record) => ({
      time: record.time,
      site: record.site,
      database: record.database && pathOf(record.database),
      incidentId: name && ID.test(name) ? undefined : record.incidentId,
      action: record.action,
      outcome: record.outcome,
      reason: untrusted(record.reason),
    }));
    return { since: since && timestamp(since), records: shown.reverse(), omitted };
  },
});
