// A test that cannot run says why in its title, where skip-reporter.js finds it.
import { findTools } from '../lab/binaries.js';

/** `describe` or `test`, skipped if there is a reason. */
export function unless(reason, define) {
  if (!reason) return define;
  const explained =
    (skip) =>
    (title, ...rest) =>
      skip(`${title} [skipped, because ${reason}]`, ...rest);
  return Object.assign(explained(define.skip), { each: (table) => explained(define.skip.each(table)) });
}

/** The `path` that has these tools, or why they are `missing`. */
export const lookFor = (tools) =>
  findTools(tools).then(
    (path) => ({ path }),
    (error) => ({ missing: error.message }),
  );
