// Rebuilding a replica: what is written on its objects, and what is stored. Times that are numbers are by the API server's clock.
import * as z from 'zod';
import { cause } from './causes.ts';
import { databaseRef } from './diagnosis.ts';
import { busEvent } from './events.ts';
import { time } from './fields.ts';

/** What `pgwhy rebuild` writes on a claim. It names the claim, so that a copy of it on another asks for nothing. */
export const request = z.object({
  id: z.string().regex(/^[0-9a-f]{16}$/),
  claim: z.string(),
  by: z.string().max(300),
  at: time,
  until: time,
  /** The person accepts the loss of commits that only this volume holds. */
  discardsCommits: z.boolean().optional(),
});
export type Request = z.infer<typeof request>;

export const rebuild = z.object({
  /** The id of its request, if it has one. */
  id: z.string(),
  database: databaseRef,
  instance: z.string(),
  /** The UIDs of the claims to be replaced, the data's first. Names are reused, so only these say what is meant. */
  claims: z.array(z.string()),
  /** The UIDs of all the database's claims at the start, which tell the replacement from the rest. */
  known: z.array(z.string()),
  cause,
  brokenSince: z.number(),
  /** Who asked. Absent if pgwhy decided. */
  by: z.string().optional(),
  discardsCommits: z.boolean().optional(),
  /**
   * The time of the last promotion when the rebuild was accepted. Stored, since a recreated pod no longer shows that
   * the instance followed it.
   */
  followedPromotion: z.number().optional(),
  /** For a Ready replica that pgwhy gave up by itself: where its replay had stood, and since when. */
  stall: z.object({ position: z.number(), since: z.number() }).optional(),
  phase: z.enum(['intended', 'replacing', 'done', 'failed', 'withdrawn']),
  /** When it entered its phase. */
  at: z.number(),
  /** The operator is not asked after this. */
  until: z.number(),
  /** The annotation that may be on the pod. It is stored here before it is written. */
  asking: z.object({ pod: z.string(), until: z.number(), isWritten: z.boolean() }).optional(),
  asks: z.number(),
  /** The guards that keep it waiting. */
  heldBy: z.string().optional(),
  /** Why it is being given up. It ends once it is certain that the operator did not act on the annotation. */
  abandoned: z.string().optional(),
  /** The UID of the new instance's data claim. */
  replacement: z.string().optional(),
});
export type Rebuild = z.infer<typeof rebuild>;

export function isActive({ phase }: Rebuild): boolean {
  return phase === 'intended' || phase === 'replacing';
}

/** A Ready replica whose replay was at this position then. It is looked at again at `checkAt`. */
const stall = z.object({
  database: databaseRef,
  claim: z.string(),
  position: z.number(),
  since: z.number(),
  checkAt: z.number(),
});
export type Stall = z.infer<typeof stall>;

/** All of a site's rebuilds are one item, so that one write reserves a place under every limit. */
export const siteRebuilds = z.object({
  rebuilds: z.array(rebuild),
  /** Requests that were refused. pgwhy may not remove them from their claims. */
  refused: z.array(z.object({ id: z.string(), until: z.number() })),
  stalls: z.array(stall).optional(),
  outbox: z.array(busEvent),
});
export type SiteRebuilds = z.infer<typeof siteRebuilds>;

/** The stages of a rebuild that are reported, each with its Event reason and audit action. */
export const STAGES = {
  accepted: { reason: 'RebuildAccepted', action: 'rebuild.accept', outcome: 'done' },
  refused: { reason: 'RebuildRefused', action: 'rebuild.refuse', outcome: 'skipped' },
  asked: { reason: 'RebuildAsked', action: 'rebuild.annotate', outcome: 'done' },
  held: { reason: 'RebuildHeld', action: 'rebuild.hold', outcome: 'skipped' },
  unasked: { reason: 'RebuildAnnotationRemoved', action: 'rebuild.unannotate', outcome: 'done' },
  replacing: { reason: 'RebuildStarted', action: 'rebuild.start', outcome: 'done' },
  done: { reason: 'RebuildSucceeded', action: 'rebuild.finish', outcome: 'done' },
  failed: { reason: 'RebuildFailed', action: 'rebuild.fail', outcome: 'failed' },
  withdrawn: { reason: 'RebuildWithdrawn', action: 'rebuild.withdraw', outcome: 'skipped' },
} as const;

export interface News {
  stage: keyof typeof STAGES;
  text: string;
  /** Distinguishes several reports of the same stage of one rebuild. */
  key?: string | number;
}
