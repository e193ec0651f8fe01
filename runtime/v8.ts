import { setFlagsFromString } from 'node:v8';

/** Where memory is plentiful, V8 lets garbage grow to three times what is live before it collects. */
export function keepHeapSmall(): void {
  setFlagsFromString('--heap-growing-percent=25');
  setFlagsFromString('--semi-space-growth-factor=1');
  // Once the start is over, V8 gives memory back in up to three full collections. Only the first finds garbage.
  // It is too late here to turn that off, and the flag has another name since Node 22.
  const isOld = parseInt(process.versions.node) < 22;
  setFlagsFromString(isOld ? '--memory-reducer-single-gc' : '--memory-reducer-gc-count=1');
}

/** Inlining makes V8's optimizer twice as slow, and little of pgwhy's code runs often enough to repay that. */
export function optimizeCheaply(): void {
  setFlagsFromString('--no-turbo-inlining');
}

/** For code that runs a few thousand times and then no more. The optimizer's thread would only compete with it. */
export function stopOptimizing(): void {
  setFlagsFromString('--no-opt');
}
