// What people tell pgwhy of an incident: by an annotation, which `ack` and `silence` write, or by a click in Slack.
import * as z from 'zod';
import { clip, plain } from '../text/plain.ts';
import { time } from './fields.ts';
import { incident } from './incident.ts';

export const MAX_REASON = 200;

const line = z.string().overwrite((value) => clip(plain(value), MAX_REASON));

/** The value of `pgwhy.io/ack`. */
export const ackRequest = z.object({ at: time, by: line });
export type AckRequest = z.infer<typeof ackRequest>;

/** The value of `pgwhy.io/silence`. It describes the silence that ends at `until` or, without that, lifts any. */
export const silenceRequest = ackRequest.extend({
  until: time.optional(),
  reason: line.optional(),
  endsOnRecovery: z.boolean().optional(),
});
export type SilenceRequest = z.infer<typeof silenceRequest>;

export const onCallState = z.object({
  silence: incident.shape.silence,
  /** No annotation stands for the silence. */
  isFromSlack: z.boolean().optional(),
  /** The annotations that have taken effect. pgwhy cannot remove them, and each must act only once. */
  seen: z
    .object({ ack: z.string().optional(), silence: z.string().optional(), unsilence: z.string().optional() })
    .optional(),
  /** The latest clicks, so that one which is delivered again does nothing. */
  clicks: z.array(z.string()).optional(),
});
export type OnCallState = z.infer<typeof onCallState>;
