// A World whose instances are scraped on a fake clock, once or as a forwarder does.
import { afterSnapshot } from '../../../functions/classify/transitions.ts';
import { diagnose } from '../../../shared/core/diagnose.ts';
import { examine } from '../../../shared/core/examine.ts';
import { databaseOf, operatorNamed } from '../../../shared/core/operators/operators.ts';
import { assess, forSnapshot, NO_MEMORY } from '../../../shared/core/scrapes/assess.ts';
import { survey } from '../../../shared/core/scrapes/survey.ts';
import { targetOf } from '../../../shared/core/scrapes/target.ts';
import { configSchema } from '../../../shared/platform/config/schema.ts';
import { replyOf } from './instances.ts';
import { NOW, World } from './world.ts';

const verdictOf = ({ health, findings: [finding] }) => (finding ? `${health}/${finding.cause}` : health);

/** Every claim has 1Gi. */
export function sized(spec = {}) {
  const world = World.serving({ instances: 1, storage: { size: '1Gi' }, ...spec });
  for (const claim of world.objects.filter(({ kind }) => kind === 'PersistentVolumeClaim'))
    claim.status.capacity = { storage: '1Gi' };
  return world;
}

export class Scraped {
  now = NOW;
  memory = NO_MEMORY;
  /** What the last scrape asked for. */
  reads = [];
  #sequence = 0;

  constructor(world = sized(), config = {}) {
    this.world = world;
    this.settings = configSchema.parse(config);
  }

  #fetch(instances) {
    this.reads = [];
    return async ({ name }, kind) => {
      this.reads.push(`${name} ${kind}`);
      return replyOf(instances[name] ?? { isReplica: true }, kind);
    };
  }

  /** As `diagnose NAME` does. */
  async once(instances) {
    const { thresholds } = this.settings.postgresMetrics;
    const snapshot = this.world.snapshot({ isThorough: true, isSingleLook: true });
    const logs = (queries) => this.world.readLogs(queries);
    const found = await examine(
      snapshot,
      { logs, instances: { fetch: this.#fetch(instances), thresholds } },
      this.settings,
    );
    const { diagnosis } = found;
    return {
      ...found,
      verdict: verdictOf(diagnosis),
      finding: diagnosis.findings[0],
      findings: diagnosis.findings,
    };
  }

  /** Scrapes once a minute. `instances` may be a function of the minute. Returns the last verdict. */
  async after(minutes, instances) {
    for (let minute = 0; minute < minutes; minute++) {
      this.now += 60_000;
      const snapshot = this.world.snapshot({ at: this.now });
      const { scraping } = operatorNamed(snapshot.operator);
      const target = targetOf(databaseOf(snapshot), scraping, this.settings.postgresMetrics.thresholds);
      const fetch = this.#fetch(typeof instances === 'function' ? instances(minute) : instances);
      const found = await survey(target, scraping, fetch, { trend: this.memory.trend });
      this.memory = assess(this.memory, target, found, { now: this.now, grace: this.settings.grace });
      this.send();
    }
    return this.verdict;
  }

  /** `verdict` and `finding` are what classify stores, which remembers more than the forwarder. */
  send() {
    const snapshot = { ...this.world.snapshot({ at: this.now }), scrapes: forSnapshot(this.memory) };
    const message = { site: 'lab', order: { epoch: 1, sequence: ++this.#sequence }, snapshot };
    this.state = afterSnapshot(this.state, message, this.settings);
    this.own = verdictOf(diagnose(snapshot, this.settings).diagnosis);
    [this.finding] = this.findings = this.state.diagnosis.findings;
    this.verdicts = [...new Set([...(this.verdicts ?? []), verdictOf(this.state.diagnosis)])];
    return (this.verdict = verdictOf(this.state.diagnosis));
  }

  restart() {
    this.memory = NO_MEMORY;
    return this.send();
  }
}
