// The output of one run of a container.
import { once } from 'node:events';
import { createInterface } from 'node:readline';

const KEPT_LINES = 20_000;

export class Log {
  #lines = [];
  #reader;
  #closed;

  constructor(output) {
    this.#reader = createInterface({ input: output }).on('line', (text) => {
      if (this.#lines.push({ time: Date.now(), text }) > 2 * KEPT_LINES) this.#lines.splice(0, KEPT_LINES);
    });
    this.#closed = once(this.#reader, 'close');
  }

  /** Answers a request with the query of `kubectl logs`. */
  async send(response, { sinceSeconds, sinceTime, tailLines, limitBytes, timestamps, follow }) {
    const since = sinceSeconds ? Date.now() - sinceSeconds * 1000 : sinceTime ? Date.parse(sinceTime) : 0;
    const format = ({ time, text }) =>
      `${timestamps === 'true' ? new Date(time).toISOString().replace('Z', '000000Z ') : ''}${text}\n`;
    const tail = tailLines ? this.#lines.slice(Math.max(0, this.#lines.length - tailLines)) : this.#lines;
    const body = Buffer.from(
      tail
        .filter(({ time }) => time >= since)
        .map(format)
        .join(''),
    );
    response.write(body.subarray(0, limitBytes));
    if (follow === 'true') {
      const pass = (text) => response.write(format({ time: Date.now(), text }));
      this.#reader.on('line', pass);
      await Promise.race([this.#closed, once(response, 'close')]);
      this.#reader.off('line', pass);
    }
    response.end();
  }
}
