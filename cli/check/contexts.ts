// One check of each context that was given, as one report.
import { UserError } from '../../shared/core/model/errors.ts';
import { plain } from '../../shared/core/text/plain.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { describeUnread, hasSeveralContexts, inEachContext } from '../contexts.ts';
import type { Manifests } from '../dump/manifests.ts';
import { checkDatabases, NotFound, type Checked, type CheckRequest } from './run.ts';

export async function checkContexts(
  request: CheckRequest,
  config?: Config,
  input?: Manifests,
): Promise<Checked> {
  if (!hasSeveralContexts(request)) return checkDatabases(request, config, input);
  const { answers, unreadContexts } = await inEachContext(
    request,
    (own): Promise<{ checked?: Checked; missing?: string }> =>
      checkDatabases(own, config, input).then(
        (checked) => ({ checked }),
        (error: unknown) => {
          if (error instanceof NotFound) return { missing: error.message };
          throw error;
        },
      ),
  );
  const said = (context = '', text: string): string => `context ${plain(context)}: ${text}`;
  const unread = unreadContexts.map(describeUnread);
  if (answers.length > 0 && answers.every(({ missing }) => missing))
    throw new UserError(
      [...answers.map(({ context, missing = '' }) => said(context, missing)), ...unread].join('; '),
    );
  const found = answers.flatMap(({ context, checked }) => (checked ? [{ context, ...checked }] : []));
  return {
    report: {
      apiVersion: 'pgwhy/v1',
      clusters: found.flatMap(({ context, report }) => report.clusters.map((each) => ({ context, ...each }))),
      ...(unread.length > 0 && { unreadContexts }),
    },
    notes: [...found.flatMap(({ context, notes }) => notes.map((note) => said(context, note))), ...unread],
    unjudged: found.reduce((sum, { unjudged }) => sum + unjudged, 0),
    isOffline: false,
    texts: input?.texts ?? new Map<string, string>(),
  };
}
