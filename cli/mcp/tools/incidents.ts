import * as z from 'zod';
import { pathOf } from '../../../shared/core/model/names.ts';
import { describeSilence } from '../../output/incidents.ts';
import { doubtsAbout, readIncidents } from '../../records/incidents.ts';
import { ARGUMENTS, fitting, tool, untrusted } from '../tool.ts';

export const incidents = tool({
  name: 'incidents',
  description:
    'Lists the open incidents of PostgreSQL databases, worst first, with who acknowledged or silenced each. ' +
    'With since, also those that have ended since then. It reads what a running pgwhy has recorded.',
  input: z.strictObject({ name: ARGUMENTS.name, namespace: ARGUMENTS.namespace, since: ARGUMENTS.since }),
  async answer({ options, config }, name) {
    const list = await readIncidents(options, config, name);
    const { shown, omitted } = fitting(
      list.incidents,
      ({ database, summary, acknowledgedBy, silence, ...rest }) => ({
        ...rest,
        database: database && pathOf(database),
        summary: summary && untrusted(summary),
        acknowledgedBy: acknowledgedBy && untrusted(acknowledgedBy, 100),
        silence: silence && untrusted(describeSilence(silence)),
      }),
    );
    const doubts = doubtsAbout(list, config);
    return { incidents: shown, omitted, warnings: doubts.length > 0 ? doubts : undefined };
  },
});
