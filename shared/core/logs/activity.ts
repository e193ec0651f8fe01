// Follows a log through time, for trouble that ends no process and for work that takes long.
import type { LogActivity, Spell } from '../model/log-activity.ts';
import { redact } from '../text/redact.ts';
import { SECOND } from '../text/time.ts';
import type { LogDialect } from './dialect.ts';
import type { LogLine } from './parse.ts';
import { PROGRESS, TOPICS, type Topic } from './topics.ts';

type Timed = LogLine & { time: number };

const LINE_LENGTH = 600;
/** A replica says that it has started streaming before it learns that it cannot. */
const FALSE_START = 10 * SECOND;

/** `earlier` is what the last read of the same run gave. Undefined if no line has a time. */
export function activityIn(
  all: LogLine[],
  dialect: LogDialect,
  earlier?: LogActivity,
): LogActivity | undefined {
  // Any SQL user can choose a session's words.
  const lines = all
    .filter((line): line is Timed => line.time !== undefined && !line.isClients)
    .map((line) => ({ ...line, text: line.text.slice(0, 4 * LINE_LENGTH) }));
  const unseen = lines.filter(({ time }) => time > (earlier?.endsAt ?? 0));
  const progress = progressIn(lines, dialect) ?? earlier?.progress;
  const spells = (Object.keys(TOPICS) as Topic[]).flatMap((topic) => {
    const before = earlier?.spells.find((spell) => spell.topic === topic);
    const spell =
      topic === 'repeated error'
        ? repeatedError(lines.filter(({ time }) => time > (progress?.time ?? 0)))
        : follow(topic, unseen, before, dialect);
    return spell ? { ...spell, text: redact(spell.text, LINE_LENGTH) } : [];
  });
  if (lines.length === 0 && !earlier) return undefined;
  return {
    spells,
    ...(progress && { progress: { time: progress.time, text: redact(progress.text, LINE_LENGTH) } }),
    endsAt: lines.reduce((end, { time }) => Math.max(end, time), earlier?.endsAt ?? 0),
  };
}

function follow(
  topic: Topic,
  lines: Timed[],
  before: Spell | undefined,
  { programs }: LogDialect,
): Spell | undefined {
  const { sign, unless, end } = TOPICS[topic];
  const signs = [sign, ...programs.map((program) => program.signs?.[topic])];
  const ends = [end, ...programs.map((program) => program.ends?.[topic])];
  let spell = before;
  let endedAt: number | undefined;
  for (const line of lines) {
    if (signs.some((pattern) => pattern?.test(line.text)) && !unless?.test(line.text)) {
      const isNew = endedAt !== undefined && (line.time - endedAt > FALSE_START || topic === 'reload');
      spell = extended(isNew ? undefined : spell, topic, line);
      endedAt = undefined;
    } else if (ends.some((pattern) => pattern?.test(line.text))) endedAt ??= line.time;
  }
  return endedAt === undefined ? spell : undefined;
}

function extended(spell: Spell | undefined, topic: Topic, { text, time }: Timed): Spell {
  const { gap, isVerbatim, consequence } = TOPICS[topic];
  if (!spell || time - spell.last > gap || (isVerbatim && text !== spell.text))
    return { topic, text, first: time, last: time, count: 1, pause: 0 };
  // What is logged once gives its reason first, and the consequence after.
  const reason = gap === Infinity || consequence?.test(text) ? spell.text : text;
  const pause = Math.max(spell.pause, time - spell.last);
  return { ...spell, text: reason, last: time, count: spell.count + 1, pause };
}

/** The error that has recurred for longest, of those that still recur at the log's end. */
function repeatedError(lines: Timed[]): Spell | undefined {
  const spells = new Map<string, Spell>();
  for (const line of lines.filter(({ weight }) => weight === 'error' || weight === 'warning')) {
    const gist = line.text
      .split(/\W/)
      .filter((word) => !/\d/.test(word))
      .join();
    spells.set(gist, extended(spells.get(gist), 'repeated error', line));
  }
  const end = lines.at(-1)?.time ?? 0;
  return [...spells.values()]
    .filter(({ count, last, pause }) => count > 1 && end - last <= 2 * pause)
    .toSorted((a, b) => a.first - b.first)[0];
}

/** A step that is logged twice is part of a loop, and no progress. */
function progressIn(lines: Timed[], { programs }: LogDialect): Timed | undefined {
  const patterns = [PROGRESS, ...programs.flatMap(({ progress }) => progress ?? [])];
  const steps = lines.filter(({ text }) => patterns.some((pattern) => pattern.test(text)));
  const gist = ({ text }: Timed): string => text.replace(/elapsed time: [\d.]+ s/, '');
  const counts = new Map<string, number>();
  for (const step of steps) counts.set(gist(step), (counts.get(gist(step)) ?? 0) + 1);
  return steps.findLast((step) => counts.get(gist(step)) === 1);
}
