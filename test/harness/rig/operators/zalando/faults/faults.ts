import { patroni } from './patroni.ts';
import { routines } from './routines.ts';
import { spec } from './spec.ts';

export const faults = { ...spec, ...patroni, ...routines };
