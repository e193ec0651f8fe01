// People who click in Slack while the faults go on. Each click has a user of its own, by whom its record is found.
import { clickOn, labelsOf } from '../services/clicks.ts';
import { sleep } from '../support/wait.ts';

export class Clicker {
  clicks = [];

  constructor(arena, random) {
    Object.assign(this, { arena, random });
  }

  #pick(choices) {
    return choices[Math.floor(this.random() * choices.length)];
  }

  async #click() {
    const { messages } = await this.arena.slack.call('conversations.history', { limit: 50 });
    const message = this.#pick(messages.filter((each) => labelsOf(each).length > 0));
    if (!message) return;
    const click = { user: { id: `U${1000 + this.clicks.length}` }, isAnswered: false };
    this.clicks.push(click);
    const payload = clickOn(message, this.#pick(labelsOf(message)), click);
    // Some arrive twice.
    for (let count = this.random() < 0.3 ? 2 : 1; count > 0; count--)
      click.isAnswered = (await this.arena.click(payload)) || click.isAnswered;
  }

  async during(work) {
    let isDone = false;
    const keepClicking = async () => {
      while (!isDone) {
        await this.#click();
        await sleep(1000 + this.random() * 3000);
      }
    };
    await Promise.all([keepClicking(), work.finally(() => (isDone = true))]);
  }

  /** A click that was answered has one record. One that was not may have, since only its answer may be lost. */
  judge(trail) {
    return this.clicks.flatMap(({ user, isAnswered }) => {
      const { length } = trail.filter(({ actor, reason }) => actor === 'buttons' && reason.includes(user.id));
      return length === 1 || (length === 0 && !isAnswered)
        ? []
        : `the click of ${user.id} has ${length} records`;
    });
  }
}
