// What a log shows over time: trouble that goes on, and work that advances. Times are in milliseconds.
import * as z from 'zod';
import { text } from './fields.ts';

/** One kind of trouble, from its first sign to its latest, with no recovery in between. */
const spell = z.object({
  topic: text,
  /** The latest sign. */
  text,
  first: z.number(),
  last: z.number(),
  count: z.number(),
  /** The longest time between two signs. */
  pause: z.number(),
});
export type Spell = z.infer<typeof spell>;

export const logActivity = z.object({
  spells: z.array(spell),
  progress: z.object({ time: z.number(), text }).optional(),
  /** The time of the last line, by the container's clock. */
  endsAt: z.number(),
  /** When the log was read, if later reads have failed. */
  readAt: z.number().optional(),
});
export type LogActivity = z.infer<typeof logActivity>;
