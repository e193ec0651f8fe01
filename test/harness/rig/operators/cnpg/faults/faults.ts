import { bootstrap } from './bootstrap.ts';
import { configuration } from './configuration.ts';
import { damage } from './damage.ts';
import { inside } from './inside.ts';
import { ready } from './ready.ts';
import { refusals } from './refusals.ts';
import { routines } from './routines.ts';
import { waiting } from './waiting.ts';

export const faults = {
  ...refusals,
  ...waiting,
  ...bootstrap,
  ...configuration,
  ...damage,
  ...ready,
  ...inside,
  ...routines,
};
