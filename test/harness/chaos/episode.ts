// A fault that needs databases of its own. They live in a namespace of its own, and are told to a second Slack.
import { Database } from '../lab/database.ts';
import { eventually, sleep, until } from '../support/wait.ts';

/** Longer than it takes to find a dead watch, and than a lease or a back-off lasts. */
export const CATCH_UP = 300_000;

class BrokenPromise extends Error {}

export class Episode {
  namespaces = [];
  databases = [];
  problems = [];
  endedAt = Infinity;
  #forbidden = [];
  dueAt = 0;

  constructor(arena, title) {
    Object.assign(this, { arena, title, lab: arena.lab, api: arena.lab.api });
    this.firstRequest = arena.episodeSlack.requests.length;
  }

  /** Makes a fault out of `play`, which ends at the first promise that it waits for in vain. */
  static fault(title, play) {
    return async (arena, period, random) => {
      const episode = new Episode(arena, title);
      arena.episodes.push(episode);
      await episode.addNamespace();
      try {
        await play(episode, period, random);
      } catch (error) {
        if (!(error instanceof BrokenPromise)) throw error;
        episode.problems.push(error.message);
      }
      if (!episode.dueAt) await episode.#clear();
    };
  }

  async addNamespace() {
    const name = `episode-${this.arena.episodes.length}-${this.namespaces.length}`;
    this.namespaces.push(await this.lab.namespace(name));
    return name;
  }

  /** Returns once pgwhy has seen it serve, and so has caught up with the fault before. */
  async serving(name, spec = {}, namespace = this.namespaces[0]) {
    const database = await Database.serving(this.lab, namespace, { name, ...spec });
    this.databases.push(database);
    await this.reaches(database, 'Available=True/PrimaryReady');
    return database;
  }

  async several(count) {
    const started = Array.from({ length: count }, (_, index) => this.serving(`pg${index}`));
    await Promise.allSettled(started);
    return Promise.all(started);
  }

  async waitFor(what, check) {
    return until(what, check, CATCH_UP, 500).catch(({ message }) => {
      throw new BrokenPromise(message);
    });
  }

  async reaches(database, condition) {
    return database.reaches(condition, CATCH_UP).catch(({ message }) => {
      throw new BrokenPromise(message);
    });
  }

  /** New messages and replies. An edit notifies nobody. */
  posts() {
    return this.arena.episodeSlack.requests
      .slice(this.firstRequest)
      .filter(({ path, body }) => path.endsWith('chat.postMessage') && body)
      .map(({ body }) => ({ ...body, all: body.text + body.blocks }));
  }

  told({ namespace, name }, cause) {
    const isAbout = ({ all }) => new RegExp(`${namespace}/${name}\\b`).test(all) && all.includes(cause);
    return this.waitFor(`a post that ${name} has ${cause}`, () => this.posts().some(isAbout));
  }

  /** The verdict looks for such a record of this database, among those from before the episode was cleared away. */
  forbid({ resource }, what, isBad) {
    this.#forbidden.push({ uid: resource.metadata.uid, what, isBad });
  }

  /** Its databases stay as they are through the faults that follow, and the verdict waits at least this long. */
  leaveFor(period) {
    this.dueAt = Date.now() + period;
  }

  /** Has the proxy answer some requests itself while `work` runs. */
  async intercepting(intercept, work) {
    const { proxy } = this.arena;
    const usual = proxy.intercept;
    proxy.intercept = intercept;
    await work().finally(() => (proxy.intercept = usual));
  }

  async #clear() {
    this.endedAt = Date.now();
    // A record's time is the API server's, which pgwhy knows to a second.
    await sleep(1000);
    const ignoreGone = (error) => error.status === 404 || Promise.reject(error);
    for (const { resource } of this.databases) await this.api.remove(resource).catch(ignoreGone);
    for (const name of this.namespaces) {
      await eventually(() =>
        this.api.call('DELETE', `/api/v1/namespaces/${name}/pods`, { gracePeriodSeconds: 0 }),
      );
      await this.api.remove({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }).catch(ignoreGone);
    }
  }

  judge(trail) {
    const records = trail.filter(({ database }) => this.namespaces.includes(database?.namespace));
    const count = (wanted) => records.filter(({ action }) => action === wanted).length;
    const [opened, closed] = [count('incident.opened'), count('incident.closed')];
    const forbidden = this.#forbidden.flatMap(({ uid, what, isBad }) =>
      records
        .filter(
          (record) => record.database.uid === uid && Date.parse(record.time) < this.endedAt && isBad(record),
        )
        .map(({ time, action, reason }) => `${what}: ${time} ${action} ${reason}`),
    );
    const titled = (problem) => `${this.title} (${this.namespaces[0]}): ${problem}`;
    const unclosed = `${opened} incidents opened and ${closed} closed`;
    return {
      problems: opened === closed || this.dueAt ? [] : [titled(unclosed)],
      lasting: [...this.problems, ...forbidden].map(titled),
    };
  }
}
