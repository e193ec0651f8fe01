// GET /patroni on a member's REST API. It tells of replication, and nothing of slots, sizes or connections.
import * as z from 'zod';
import { reference } from '../../model/fields.ts';
import type { Snapshot } from '../../model/snapshot.ts';
import type { Database } from '../../diagnosis/database.ts';
import { jsonFormat } from '../../scrapes/json.ts';
import type { Sample } from '../../scrapes/sample.ts';
import type { Expectations, Scraping } from '../../scrapes/target.ts';

const word = reference.nullish();
const position = z.number().nullish();

const status = z.object({
  state: reference,
  timeline: z.number().nullish(),
  database_system_identifier: word,
  replication_state: word,
  xlog: z
    .object({
      location: position,
      received_location: position,
      replayed_location: position,
      replayed_timestamp: word,
      paused: z.boolean().nullish(),
    })
    .nullish(),
  replication: z.array(z.object({ application_name: word, state: word, sync_state: word })).nullish(),
});

function sampleOf(reply: z.infer<typeof status>): Sample {
  const { state, xlog, replication_state: stream } = reply;
  if (state !== 'running' || !xlog) throw new Error(`PostgreSQL is ${state} there`);
  const common = {
    systemId: reply.database_system_identifier ?? undefined,
    timeline: reply.timeline ?? undefined,
    senders: (reply.replication ?? []).map((sender) => ({
      name: sender.application_name ?? '',
      isStreaming: sender.state === 'streaming',
      isSynchronous: sender.sync_state === 'sync' || sender.sync_state === 'quorum',
    })),
  };
  if (xlog.location) return { ...common, inRecovery: false, written: xlog.location };
  const replayed = xlog.replayed_location ?? undefined;
  return {
    ...common,
    inRecovery: true,
    // After a restart the receiver begins at the start of its segment, behind what is replayed.
    written: Math.max(xlog.received_location ?? 0, replayed ?? 0),
    replayed,
    replayedCommitAt: Date.parse(xlog.replayed_timestamp ?? '') || undefined,
    isPaused: xlog.paused ?? false,
    isReceiving: stream === 'streaming',
    // It may stream from another replica, and then the leader does not list it.
    isStreaming: stream === 'streaming' || undefined,
  };
}

const ENDPOINTS = { status: { port: 8008, path: '/patroni', isTls: false } };
const formats = { status: jsonFormat(status, sampleOf) };

export function patroniScraping<Own extends Snapshot>(
  asked: (database: Database<Own>) => Pick<Expectations, 'syncStandbys' | 'applyDelay'>,
): Scraping<Own> {
  return {
    formats,
    endpointsOf: () => ENDPOINTS,
    // A standby leader that has lost its source says so in its pod's annotation.
    expectationsOf: (database) => ({
      ...asked(database),
      outsideStandbys: [],
      isNew: false,
      mustStream: false,
    }),
  };
}
