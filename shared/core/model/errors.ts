import type * as z from 'zod';
import { plain } from '../text/plain.ts';

/** A problem that the person running pgwhy can fix. The CLI prints it as one line and exits 2. */
export class UserError extends Error {}

/** Data that does not fit its schema. No retry will change that. */
export class MalformedError extends UserError {
  constructor(what: string, error: z.ZodError) {
    const [issue] = error.issues;
    const where = issue?.path.length ? `${issue.path.join('.')}: ` : '';
    super(plain(`${what} is malformed: ${where}${issue?.message ?? error.message}`));
  }
}

/** Work that failed for now and should not be tried again before `delay` milliseconds. */
export class RetryLater extends Error {
  constructor(
    message: string,
    readonly delay: number,
  ) {
    super(message);
  }
}
