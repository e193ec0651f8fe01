import type { LogActivity } from '../model/log-activity.ts';
import type { LogExcerpt } from '../model/snapshot.ts';
import { redact } from '../text/redact.ts';
import { activityIn } from './activity.ts';
import type { LogDialect } from './dialect.ts';
import { lastOfEachDivergence } from './divergence.ts';
import { explanation } from './explanation.ts';
import { withoutOvercome } from './overcome.ts';
import { parseLog, type LogLine } from './parse.ts';
import { isRelevant, OVERCOME } from './recognise.ts';

/** How much of the end of a log is looked at. */
export const TAIL_LINES = 200;
/** Of a run in progress, enough to show that trouble has lasted for minutes. */
export const TAIL_LINES_WHILE_RUNNING = 2000;
/** The same, counting the lines that continue a statement. */
export const TAIL_LINES_WITH_STATEMENTS = 20_000;
const LINE_LENGTH = 600;

/**
 * The few lines of a log that may leave the forwarder, redacted: signs of divergence, those by which a failure is
 * recognised, whatever the container was doing, then the one most likely to explain a failure that nothing recognises.
 */
export function excerpt(log: string, dialect: LogDialect): string[] {
  return excerptOf(parseLog(tailOf(log), dialect.programs).slice(-2 * TAIL_LINES), dialect);
}

function excerptOf(lines: LogLine[], dialect: LogDialect): string[] {
  const all = lines.map((line) => ({ ...line, text: redact(line.text, LINE_LENGTH) }));
  const standing = withoutOvercome(all, dialect);
  const explaining = explanation(standing, dialect);
  const divergence = lastOfEachDivergence(all)
    .map((line) => (standing.includes(line) ? line.text : OVERCOME + line.text))
    .filter((text) => !explaining.includes(text));
  return [...divergence, ...explaining];
}

/** All that a snapshot keeps of a log. */
export function readingOf(log: string, query: Wanted): Pick<LogExcerpt, 'lines' | 'activity'> {
  const { dialect, live, isReady, earlier } = query;
  const tail = tailOf(log, live ? TAIL_LINES_WHILE_RUNNING : TAIL_LINES);
  const all = parseLog(tail, dialect.programs);
  const activity = activityIn(all, dialect, earlier);
  const end = isReady
    ? readyExcerpt(all, activity)
    : live
      ? excerpt(log, dialect)
      : excerptOf(all.slice(-2 * TAIL_LINES), dialect);
  // An agent that keeps retrying may have given the reason once, and only its failures since.
  const whole =
    live &&
    !isReady &&
    !explainsFailure(end, dialect) &&
    excerptOf(all.slice(-TAIL_LINES_WHILE_RUNNING), dialect);
  return { lines: whole && explainsFailure(whole, dialect) ? whole : end, ...(activity && { activity }) };
}

/** A server that serves logs errors all day. Only a rebuild needs any of them: the signs of divergence. */
function readyExcerpt(all: LogLine[], activity: LogActivity | undefined): string[] {
  if (!activity?.spells.some(({ topic }) => topic === 'stream')) return [];
  const own = all.filter(({ isClients }) => !isClients);
  return lastOfEachDivergence(own.map((line) => ({ ...line, text: redact(line.text, LINE_LENGTH) }))).map(
    ({ text }) => text,
  );
}

interface Wanted {
  dialect: LogDialect;
  live: boolean;
  isReady?: boolean;
  earlier?: LogActivity;
}

/** PostgreSQL indents the further lines of a statement with a tab. They must not push its error out of the tail. */
function tailOf(log: string, length = TAIL_LINES): string {
  let start = log.length;
  for (let lines = 0, all = 0; start > 0 && lines <= length && all <= TAIL_LINES_WITH_STATEMENTS; all++) {
    start = log.lastIndexOf('\n', start - 1);
    if (log[start + 1] !== '\t') lines++;
  }
  return start > 0 ? log.slice(start + 1) : log;
}

/** Whether the lines of an excerpt can stand for a log of which a part was left unread. */
export function explainsFailure(lines: string[], dialect: LogDialect): boolean {
  return lines.some((line) => !line.startsWith(OVERCOME) && isRelevant(line, dialect));
}
