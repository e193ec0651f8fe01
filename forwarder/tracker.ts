// Decides, for one database, what to read, whether to send a snapshot, and when to reconcile again.
import { isFailing, type Diagnosis, type Health } from '../shared/core/model/diagnosis.ts';
import { wantsReadyLogs } from '../shared/core/model/scrapes.ts';
import type {
  OperatorLog,
  DatabaseObjects,
  Resource,
  Snapshot,
  Unread,
} from '../shared/core/model/snapshot.ts';
import { diagnose, type DiagnosisResult, type DiagnosisSettings } from '../shared/core/diagnose.ts';
import { examine, type EvidenceReader, type Examination } from '../shared/core/examine.ts';
import type { KubeClient } from '../shared/platform/kube/client.ts';
import { Unreachable } from '../shared/platform/kube/errors.ts';
import { isEssential, type Source } from '../shared/platform/kube/sources.ts';
import type { Urgency } from '../shared/platform/kube/throttle.ts';
import { databaseOf, operatorNamed, type OperatorSettings } from '../shared/core/operators/operators.ts';
import { assemble } from '../shared/core/snapshot/assemble.ts';
import { messageOf } from '../shared/core/text/plain.ts';
import { instant, SECOND, timestamp } from '../shared/core/text/time.ts';
import { fingerprint } from './fingerprint.ts';
import { LogCache } from './logs.ts';
import { readOperatorLog } from './operator-log.ts';
import { keyOf } from './placement.ts';
import { readOnce } from './read.ts';
import { conditionsMatch, lacksEvidence, Repair, reportsTrouble } from './repair.ts';
import { Resends, type ResendSettings } from './resends.ts';
import type { ScrapeLoop, ScrapeNews } from './scrapes.ts';
import { isTerminating } from './termination.ts';
import { LogTriggers } from './triggers.ts';
import { History } from './history.ts';

export interface TrackerSettings extends DiagnosisSettings, ResendSettings {
  operators: OperatorSettings;
  /** Whether the conditions function is enabled. If so, missing conditions trigger a resend. */
  expectsConditions: boolean;
  /** Trims a snapshot to the publisher's size limit. */
  fit?: (snapshot: Snapshot) => Snapshot;
}

export type Observation = Examination;

/** A quota counts an object a moment before the object exists, so even a live read must not come too soon. */
const CONFIRM_DELAY = SECOND / 4;

/** The delay when a live read finds the database gone before its watch does. */
const GONE_RECHECK = 10 * SECOND;

export class Tracker {
  readonly #logs = new LogCache();
  readonly #history = new History();
  readonly #triggers = new LogTriggers();
  #operatorLog?: OperatorLog;
  #isFirstReconcile = true;
  /** The fingerprint of the cached objects at the last reconcile. */
  #seen?: string;
  #sent?: { fingerprint: string; at: number; diagnosis: Diagnosis; lacksEvidence: boolean };
  readonly #resends: Resends;
  #recheckAt = Infinity;
  readonly #repair = new Repair();
  #notBefore = 0;
  /** It has failed recently enough that an incident may be open. */
  #isTroubled = false;
  /** One of its objects has gone since the namespace was last asked about. */
  #hasLostObjects = false;
  #dependsOnUsage = false;
  /** How often the scrapes' verdict has changed. */
  #verdicts = 0;

  constructor(
    private readonly client: KubeClient,
    private readonly settings: TrackerSettings,
    private readonly scrapeLoop?: ScrapeLoop,
  ) {
    this.#resends = new Resends(settings, scrapeLoop);
  }

  /** By the API server's clock. */
  get nextReconcileAt(): number {
    return Math.max(this.#notBefore, Math.min(this.#dueAt(), this.#repair.at));
  }

  #dueAt(): number {
    const times = [this.#recheckAt, this.#logs.retryAt(), this.#triggers.nextAt, this.#resends.nextAt];
    return Math.max(this.#notBefore, Math.min(...times));
  }

  get health(): Health | undefined {
    return this.#sent?.diagnosis.health;
  }

  /** Whether a change in quota usage could change the last diagnosis. */
  get dependsOnUsage(): boolean {
    return this.#dependsOnUsage;
  }

  noteLoss(): void {
    this.#hasLostObjects = true;
    this.#noteMovement();
  }

  /** Returns whether that calls for a reconcile. */
  noteScrape(news: ScrapeNews): boolean {
    if (news === 'verdict') [this.#recheckAt, this.#verdicts] = [0, this.#verdicts + 1];
    if (news === 'doubt') this.#triggers.trigger(this.client.now());
    return news === 'doubt' || this.#dueAt() <= this.client.now();
  }

  stop(): void {
    this.scrapeLoop?.stop();
  }

  #noteMovement(): void {
    this.#history.noteMovement(this.client.now());
  }

  /**
   * `send` is called at most once, and `onWait` before logs are read. After an error, the next reconcile starts over.
   * Returns `deleted`, having sent nothing, if the database's namespace is terminating.
   */
  async reconcile(
    objects: DatabaseObjects,
    unread: Unread,
    urgency: Urgency,
    send: (observation: Observation) => Promise<void>,
    onWait?: () => void,
  ): Promise<'deleted' | undefined> {
    const now = this.client.now();
    const isDue = this.#dueAt() <= now;
    const client = this.client.at(urgency);
    const mustSend = this.#resends.nextAt <= now;
    const isFirstReconcile = this.#isFirstReconcile;
    if (isFirstReconcile) this.#initialise(objects.resource);
    this.#history.noteResource(objects, now);
    this.#triggers.noteObjects(objects, now);

    let snapshot = this.#assemble(objects, unread);
    this.#dependsOnUsage = dependsOnUsage(snapshot);
    let first = this.#diagnose(snapshot);
    const scraping = this.scrapeLoop?.aim(first.database);
    if (scraping) {
      await scraping;
      snapshot = this.#assemble(objects, unread);
      first = this.#diagnose(snapshot);
    }
    const verdicts = this.#verdicts;
    const seen = fingerprint(snapshot, first.diagnosis);
    const needsRepair =
      operatorNamed(objects.operator).holdsConditions && this.#needsRepair(objects.resource, now);
    if (seen === this.#seen && !isDue && !needsRepair) {
      // Trouble with a node or the operator can start a grace period and change nothing else.
      this.#recheckAt = Math.min(this.#recheckAt, first.recheckAt ?? Infinity);
      return undefined;
    }

    if (first.inferred && !isDue && this.#isNewCause(first.diagnosis)) {
      this.#recheckAt = Math.min(this.#recheckAt, now + CONFIRM_DELAY);
      return undefined;
    }
    // Confirm with a live read: watches lag one another, and one may have died silently since the timer was set.
    const hasConsequences = this.#isTroubled || isFailing(first.diagnosis.health);
    const mustConfirm = first.inferred || (isDue && hasConsequences);
    if (mustConfirm) {
      const live = await this.#readLive(client, objects, unread);
      if (!live) {
        this.#notBefore = now + GONE_RECHECK;
        this.#recheckAt = this.#notBefore;
        return undefined;
      }
      snapshot = live;
      this.#dependsOnUsage ||= dependsOnUsage(snapshot);
      first = this.#diagnose(snapshot);
    }
    // The namespace is marked before its pods go, but its watch may lag theirs or not be allowed.
    const mayBeGoing =
      mustConfirm ||
      this.#hasLostObjects ||
      snapshot.pods.some(({ metadata }) => metadata.deletionTimestamp) ||
      (isFirstReconcile && first.diagnosis.health !== 'Healthy' && 'namespaces' in unread);
    this.#hasLostObjects = false;
    const may = { list: !('namespaces' in unread), write: this.settings.expectsConditions };
    if (mayBeGoing && (await isTerminating(client, objects.resource.metadata.namespace, may)))
      return 'deleted';

    if (first.logs.length > 0 || first.wantsOperatorLog) onWait?.();
    if (!first.wantsOperatorLog) this.#operatorLog = undefined;
    const reader: EvidenceReader = {
      logs: (queries, of) => this.#logs.read(client, of, queries),
      operatorLog: async (of) =>
        (this.#operatorLog = await readOperatorLog(client, of, this.#operatorLog?.lines)),
      fit: this.settings.fit,
    };
    const examination = await examine(snapshot, reader, this.settings, first);
    const { diagnosis, recheckAt } = examination;
    snapshot = examination.snapshot;
    this.#history.noteDiagnosis(diagnosis, snapshot.unread, instant(snapshot.observedAt));
    snapshot.witnessed.steadySince = this.#history.times.steadySince;

    const isAsSeen = !mustConfirm && diagnosis === first.diagnosis;
    const current = isAsSeen ? seen : fingerprint(snapshot, diagnosis);
    if (current !== this.#sent?.fingerprint || mustSend || needsRepair) {
      await send(examination);
      this.#noteSent(current, examination);
    }
    this.#triggers.noteRead(snapshot, examination.restsOnReadyLogs, this.client.now());
    this.#seen = seen;
    // A scrape may have ended meanwhile.
    this.#recheckAt = verdicts === this.#verdicts ? (recheckAt ?? Infinity) : 0;
    return undefined;
  }

  #isNewCause({ findings }: Diagnosis): boolean {
    return findings.some(({ cause }) => !this.#sent?.diagnosis.findings.some((sent) => sent.cause === cause));
  }

  #initialise({ status }: Resource): void {
    this.#isFirstReconcile = false;
    this.#isTroubled = reportsTrouble(status.conditions ?? []);
    // A missing object may have gone only a moment ago, so grace periods start now, unless it is already reported.
    if (!this.#isTroubled) this.#noteMovement();
    else this.#triggers.resume();
  }

  #assemble(objects: DatabaseObjects, unread: Unread): Snapshot {
    const scrapes = this.scrapeLoop?.scrapes;
    return assemble(objects, {
      ...(scrapes && { scrapes }),
      observedAt: timestamp(this.client.now()),
      unread,
      witnessed: this.#history.times,
      ...((this.#triggers.isDue(this.client.now()) || wantsReadyLogs(scrapes)) && { isThorough: true }),
    });
  }

  /** When a quota frees up, grace periods restart: the controller that it refused needs time to retry. */
  #diagnose(snapshot: Snapshot): DiagnosisResult {
    const first = diagnose(snapshot, this.settings);
    const isOverQuota = (diagnosis?: Diagnosis): boolean =>
      diagnosis?.findings.some(({ cause }) => cause === 'QuotaExceeded') ?? false;
    const isLifted = isOverQuota(this.#sent?.diagnosis) && !isOverQuota(first.diagnosis);
    const restarts = isLifted && !snapshot.unread.quotas && first.inferred;
    const hasBegun = this.#history.noteUndated(first.undated, snapshot.unread, instant(snapshot.observedAt));
    if (!restarts && !hasBegun) return first;
    if (restarts) this.#noteMovement();
    snapshot.witnessed = this.#history.times;
    return diagnose(snapshot, this.settings);
  }

  /** Whether a change to pgwhy's own conditions is just the write that the last snapshot asked for. */
  expects({ status, metadata }: Resource): boolean {
    if (!this.#sent || !conditionsMatch(status.conditions ?? [], metadata.generation, this.#sent))
      return false;
    this.#repair.isDue(true, this.#sent.at, this.client.now());
    return true;
  }

  #needsRepair({ status, metadata }: Resource, now: number): boolean {
    if (!this.#sent || !this.settings.expectsConditions) return false;
    const doMatch = conditionsMatch(status.conditions ?? [], metadata.generation, this.#sent);
    return this.#repair.isDue(doMatch, this.#sent.at, now);
  }

  /** Undefined if the database is gone, which the watch will report. */
  async #readLive(
    client: KubeClient,
    cached: DatabaseObjects,
    unread: Unread,
  ): Promise<Snapshot | undefined> {
    const { namespace, name, uid } = cached.resource.metadata;
    // Only quotas and the essential parts are reread. The cache keeps expired Events, and lag in the rest is harmless.
    const wants = ({ slot, operator = cached.operator }: Pick<Source, 'slot' | 'operator'>): boolean =>
      operator === cached.operator && (isEssential(slot) || slot === 'quotas') && !(slot in unread);
    const { catalog, failures } = await readOnce(
      client,
      this.settings.operators,
      { namespace, name },
      { wants },
    );
    if (failures[0]) throw new Unreachable(messageOf(failures[0].error));
    const live = catalog.objectsOf(keyOf(cached.operator, namespace, name));
    if (live?.objects.resource.metadata.uid !== uid) return undefined;
    const fresh = Object.entries(live.objects).filter(([slot]) => wants({ slot }));
    return this.#assemble({ ...cached, ...Object.fromEntries(fresh) }, { ...unread, ...live.unread });
  }

  #noteSent(sentFingerprint: string, observation: Observation): void {
    const { snapshot, diagnosis } = observation;
    this.#resends.noteSent(observation);
    if (isFailing(diagnosis.health)) this.#isTroubled = true;
    else if (diagnosis.health === 'Healthy' && !this.#resends.hasFollowUp) this.#isTroubled = false;
    const at = instant(snapshot.observedAt);
    this.#sent = { fingerprint: sentFingerprint, at, diagnosis, lacksEvidence: lacksEvidence(snapshot) };
  }
}

/** Quota usage matters only while a database has objects left to create, or after a FailedCreate. */
function dependsOnUsage(snapshot: Snapshot): boolean {
  if (snapshot.quotas.length === 0) return false;
  const { instances, pause } = databaseOf(snapshot);
  const wasRefused = snapshot.events.some(({ reason }) => reason === 'FailedCreate');
  return !pause && instances.some(({ awaited, ready }) => awaited.length > 0 || (wasRefused && !ready));
}
