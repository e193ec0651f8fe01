// Loaded into pgwhy, it sets the clock off by the milliseconds in the file that PGWHY_SKEW names, at each SIGUSR2.
import { readFileSync } from 'node:fs';

const Real = Date;
const read = () => Number(readFileSync(process.env.PGWHY_SKEW, 'utf8'));
let skew = read();
process.on('SIGUSR2', () => (skew = read()));
globalThis.Date = class extends Real {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Real.now() + skew]));
  }

  static now() {
    return Real.now() + skew;
  }
};
