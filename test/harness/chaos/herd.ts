// Databases that break, mend and are replaced, with a record of what was true when.
import { Database } from '../lab/database.ts';
import * as make from '../support/objects.ts';
import { eventually, sleep } from '../support/wait.ts';

const AILMENTS = {
  OutOfMemory: { exitCode: 137, reason: 'OOMKilled' },
  DataDirectoryDamaged: { log: make.LOST_CONTROL_FILE },
};

export class Herd {
  /** All that have ever existed. `spells` has the periods in which each may have been well. */
  members = [];
  changes = 0;

  constructor({ lab, namespace }, random) {
    Object.assign(this, { lab, namespace, random });
  }

  get living() {
    return this.members.filter(({ isDeleted }) => !isDeleted);
  }

  async add() {
    const member = {
      name: `pg${this.members.length}`,
      spells: [{ from: Date.now(), to: Infinity }],
      ticks: [],
    };
    member.database = await Database.serving(this.lab, this.namespace, { name: member.name });
    this.members.push(member);
  }

  /** Not during a fault: it takes many calls that cannot be repeated. */
  async replaceOne() {
    const [member] = this.living;
    await this.lab.api.remove(member.database.resource);
    member.isDeleted = true;
    await this.add();
  }

  async #change(member) {
    const { database, cause } = member;
    if (cause) {
      member.spells.push({ from: Date.now(), to: Infinity });
      await eventually(() => database.recover(), 120_000);
      member.cause = undefined;
    } else {
      const next = Object.keys(AILMENTS)[Math.floor(this.random() * 2)];
      await eventually(() => database.crash(AILMENTS[next]), 120_000);
      member.spells.at(-1).to = Date.now();
      member.cause = next;
    }
    // The operator writes a condition of its own, which must never be lost.
    const tick = {
      ...make.readyCondition(true),
      type: `Tick${member.ticks.length % 5}`,
      message: String(++this.changes),
    };
    await eventually(() => database.setStatus({}, tick), 120_000);
    member.ticks.push(tick);
  }

  /** Changes one database after another until `work` is done, `most` times at most. */
  async churnDuring(work, most = Infinity) {
    let isDone = false;
    const churn = async () => {
      for (let count = 0; !isDone && count < most; count++) {
        await this.#change(this.living[Math.floor(this.random() * this.living.length)]);
        await sleep(500 + this.random() * 2000);
      }
    };
    await Promise.all([churn(), work.finally(() => (isDone = true))]);
  }
}
