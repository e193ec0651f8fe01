// Runs a command's work in each context that was given, all at once.
import { UserError } from '../shared/core/model/errors.ts';
import { messageOf, plain } from '../shared/core/text/plain.ts';
import type { CommonOptions } from './options.ts';

export type Answer<Options, Result> = Result & {
  /** Aimed at this context alone. */
  options: Options;
  /** Only where there are several. */
  context?: string;
};

export interface UnreadContext {
  context: string;
  reason: string;
}

export function hasSeveralContexts({ contexts = [] }: CommonOptions): boolean {
  return contexts.length > 1;
}

/** With one context, its failure is the command's. Of several, each that fails is only listed. */
export async function inEachContext<Options extends CommonOptions, Result extends object>(
  options: Options,
  work: (options: Options) => Promise<Result>,
): Promise<{ answers: Answer<Options, Result>[]; unreadContexts: UnreadContext[] }> {
  if (!hasSeveralContexts(options))
    return { answers: [{ ...(await work(options)), options }], unreadContexts: [] };
  const { contexts = [] } = options;
  // An empty name, as from an unset variable, would stand for the current context.
  if (contexts.includes('')) throw new UserError('one --context is empty');
  const outcomes = await Promise.all(
    contexts.map((context) => {
      const own = { ...options, context };
      return work(own).then(
        (result) => ({ answers: [{ ...result, options: own, context }], unread: [] }),
        (error: unknown) => ({ answers: [], unread: [{ context, reason: messageOf(error) }] }),
      );
    }),
  );
  return {
    answers: outcomes.flatMap(({ answers }): Answer<Options, Result>[] => answers),
    unreadContexts: outcomes.flatMap(({ unread }): UnreadContext[] => unread),
  };
}

export function describeUnread({ context, reason }: UnreadContext): string {
  return `context ${plain(context)} could not be read: ${reason}`;
}
