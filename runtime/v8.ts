import { constants, PerformanceObserver, type NodeGCPerformanceDetail } from 'node:perf_hooks';
import { getHeapStatistics, setFlagsFromString } from 'node:v8';
import { MiB } from '../shared/core/text/size.ts';

/** How much the heap may grow between two full collections. */
const GROWTH = { percent: 25, atLeast: 24 * MiB };

/** Where memory is plentiful, V8 lets garbage grow to three times what is live before it collects. */
export function keepHeapSmall(): void {
  setFlagsFromString(`--heap-growing-percent=${GROWTH.percent}`);
  setFlagsFromString('--semi-space-growth-factor=1');
  collectOnlyAfterGrowth();
}

/**
 * V8 also collects when a process falls quiet, which in a large fleet takes the CPU of three quiet minutes. It is too
 * late here for --no-memory-reducer, but such a collection cannot begin while incremental marking is off. So marking is
 * off from each full collection until the heap has grown again. The price is that a quiet process keeps its memory.
 */
function collectOnlyAfterGrowth(): void {
  let limit = 0;
  let mayBegin = true;
  new PerformanceObserver((list) => {
    const entries = list.getEntries() as { detail?: NodeGCPerformanceDetail }[];
    const used = getHeapStatistics().used_heap_size;
    if (entries.some(({ detail }) => detail?.kind === constants.NODE_PERFORMANCE_GC_MAJOR))
      limit = used + Math.max((used * GROWTH.percent) / 100, GROWTH.atLeast);
    // Once on, it stays on until that collection has ended.
    else if (mayBegin) return;
    mayBegin = used > limit;
    setFlagsFromString(mayBegin ? '--incremental-marking' : '--no-incremental-marking');
  }).observe({ type: 'gc' });
}

/** Inlining makes V8's optimizer twice as slow, and little of pgwhy's code runs often enough to repay that. */
export function optimizeCheaply(): void {
  setFlagsFromString('--no-turbo-inlining');
}

/** For code that runs a few thousand times and then no more. The optimizer's thread would only compete with it. */
export function stopOptimizing(): void {
  setFlagsFromString('--no-opt');
}
