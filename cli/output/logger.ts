import { pino } from 'pino';
import type { Logger } from '../../shared/core/model/logger.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { MINUTE } from '../../shared/core/text/time.ts';

const QUIET_PERIOD = 5 * MINUTE;
const REMEMBERED = 1000;

/** For commands that end, and for terminals: plain lines on standard error. */
export function plainLogger(): Logger {
  const say = (message: string): void => console.error(`pgwhy: ${plain(message)}`);
  return withoutRepeats({ info: say, warn: say, error: say });
}

/** For `run`: JSON lines on standard error, unless a person is watching. */
export function serviceLogger(): Logger {
  if (process.stderr.isTTY) return plainLogger();
  const options = {
    base: null,
    timestamp: pino.stdTimeFunctions.isoTime,
    formatters: { level: (level: string) => ({ level }) },
  };
  return withoutRepeats(pino(options, process.stderr));
}

/** A retry that keeps failing says so now and then, not on every attempt. */
function withoutRepeats(logger: Logger): Logger {
  const warnedAt = new Map<string, number>();
  return {
    info: (message) => logger.info(message),
    error: (message) => logger.error(message),
    warn(message) {
      if (Date.now() - (warnedAt.get(message) ?? 0) < QUIET_PERIOD) return;
      if (warnedAt.size >= REMEMBERED) warnedAt.clear();
      warnedAt.set(message, Date.now());
      logger.warn(message);
    },
  };
}
