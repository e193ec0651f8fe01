// The instance manager's /pg/status. Go leaves out what is false or empty.
import * as z from 'zod';
import { reference, text } from '../../model/fields.ts';
import { jsonFormat } from '../../scrapes/json.ts';
import { distance, parseLsn, type Sample } from '../../scrapes/sample.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../text/time.ts';

const word = reference.nullish();

const status = z.object({
  systemID: word,
  isPrimary: z.boolean(),
  timeLineID: z.number().nullish(),
  currentLsn: word,
  receivedLsn: word,
  replayLsn: word,
  replayPaused: z.boolean().nullish(),
  isWalReceiverActive: z.boolean().nullish(),
  mightBeUnavailableMaskedError: text.nullish(),
  replicationInfo: z
    .array(
      z.object({
        applicationName: reference,
        state: word,
        flushLsn: word,
        replayLsn: word,
        flushLag: word,
        replayLag: word,
        syncState: word,
      }),
    )
    .nullish(),
  replicationSlotsInfo: z
    .array(
      z.object({
        slotName: reference,
        slotType: word,
        active: z.boolean().nullish(),
        restartLsn: word,
        xmin: word,
        catalogXmin: word,
      }),
    )
    .nullish(),
});

/** Such as `00:01:02.5` or `2 days 03:00:00`. */
function parseInterval(interval: string | null | undefined): number | undefined {
  const [, days = 0, hours, minutes, seconds] =
    /^(?:(\d+) days? )?(\d+):(\d+):([\d.]+)$/.exec(interval ?? '') ?? [];
  if (!hours) return undefined;
  return Number(days) * DAY + Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
}

function sampleOf(reply: z.infer<typeof status>): Sample {
  const { systemID, timeLineID, isPrimary, mightBeUnavailableMaskedError: masked } = reply;
  if (masked || !systemID) throw new Error(masked || 'PostgreSQL does not answer there');
  const common = { systemId: systemID, timeline: timeLineID ?? undefined, inRecovery: !isPrimary };
  if (!isPrimary) {
    const replayed = parseLsn(reply.replayLsn);
    return {
      ...common,
      written: parseLsn(reply.receivedLsn) ?? replayed,
      replayed,
      isReceiving: reply.isWalReceiverActive ?? false,
      isPaused: reply.replayPaused ?? false,
    };
  }
  const written = parseLsn(reply.currentLsn);
  return {
    ...common,
    written,
    hasOwnSendersOnly: true,
    senders: (reply.replicationInfo ?? []).map((sender) => ({
      name: sender.applicationName,
      isStreaming: sender.state === 'streaming',
      isSynchronous: sender.syncState === 'sync' || sender.syncState === 'quorum',
      unflushed: distance(written, parseLsn(sender.flushLsn)),
      unreplayed: distance(written, parseLsn(sender.replayLsn)),
      flushLag: parseInterval(sender.flushLag),
      replayLag: parseInterval(sender.replayLag),
    })),
    slots: (reply.replicationSlotsInfo ?? []).map((slot) => ({
      name: slot.slotName,
      isLogical: slot.slotType === 'logical',
      isActive: slot.active ?? false,
      retained: distance(written, parseLsn(slot.restartLsn)) ?? 0,
      holdsXmin: Boolean(slot.xmin || slot.catalogXmin),
    })),
  };
}

export const statusFormat = jsonFormat(status, sampleOf);
