// One survey of a database, with nothing remembered before or after.
import type { Position, Scrapes } from '../model/scrapes.ts';
import type { Database } from '../diagnosis/database.ts';
import { assess, forSnapshot, NO_MEMORY } from './assess.ts';
import type { Sample } from './sample.ts';
import { survey, type Fetch } from './survey.ts';
import { targetOf, type ReplyKind, type Scraping } from './target.ts';
import type { Thresholds } from './thresholds.ts';

export interface InstanceReader {
  fetch: Fetch;
  thresholds: Thresholds;
}

function positionOf({
  systemId,
  timeline,
  inRecovery,
  written,
  replayed,
  isReceiving,
  senders,
}: Sample): Position {
  const followers = senders?.filter(({ isStreaming }) => isStreaming).map(({ name }) => name);
  return { systemId, timeline, inRecovery, written, replayed, isReceiving, followers };
}

export async function lookOnce(
  database: Database,
  scraping: Scraping,
  { fetch, thresholds }: InstanceReader,
): Promise<Scrapes> {
  const target = targetOf(database, scraping, thresholds);
  const kinds: ReplyKind[] = database.snapshot.isThorough ? ['metrics', 'status'] : [];
  const found = await survey(target, scraping, fetch, { kinds });
  const positions = [...found.samples].flatMap(([name, sample]) =>
    sample.written === undefined ? [] : [[name, positionOf(sample)] as const],
  );
  return {
    ...forSnapshot(assess(NO_MEMORY, target, found, { now: database.now, grace: {} })),
    isSingleLook: true,
    positions: Object.fromEntries(positions),
  };
}
