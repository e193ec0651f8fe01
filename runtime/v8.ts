import { setFlagsFromString } from 'node:v8';

/** Where memory is plentiful, V8 lets garbage grow to three times what is live before it collects. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=25');
  setFlagsFromString('--semi-space-growth-factor=1');
  // Otherwise V8 collects three more times once the start is over, which costs as much as ten quiet minutes.
  setFlagsFromString('--no-memory-reducer');
}

/** Inlining makes V8's optimizer three times as slow, and little of pgwhy's code runs often enough to repay that. */
export function optimizeCheaply(): void {
  setFlagsFromString('--no-turbo-inlining');
}
