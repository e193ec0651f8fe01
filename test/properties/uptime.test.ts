// The arithmetic of availability, against a count of each millisecond.
import fc from 'fast-check';
import { union } from '../../shared/core/reports/intervals.ts';
import { measure, WatchClock } from '../../shared/core/reports/uptime.ts';

const time = fc.nat(60);
const interval = fc.tuple(time, time).map((ends) => ends.sort((a, b) => a - b));
const transitions = fc
  .array(fc.tuple(time, fc.constantFrom('up', 'up', 'down', 'idle', 'unknown', 'unwatched', 'deleted')))
  .map((all) => all.sort((a, b) => a[0] - b[0]));
const incident = fc
  .array(fc.tuple(time, fc.constantFrom('Down', 'Degraded', 'Blocked', undefined)), { maxLength: 4 })
  .chain((later) => fc.tuple(time, fc.constantFrom('Down', 'Degraded'), fc.constant(later)))
  .map(([since, health, later]) => {
    const steps = [[since, health], ...later.filter(([at]) => at >= since).sort((a, b) => a[0] - b[0])];
    return {
      since,
      startedAt: since,
      worst: { health },
      steps: steps.map((step, index) => [index, ...step]),
    };
  });

test('each moment is up, down, idle or unknown, and only a watched one is anything but unknown', () => {
  const parts = [transitions, fc.array(incident, { maxLength: 3 }), fc.array(interval), interval];
  fc.assert(
    fc.property(...parts, (transitions, incidents, watches, period) => {
      const expected = { up: 0, degraded: 0, down: 0, idle: 0, unknown: 0 };
      const downtimes = incidents.map(() => 0);
      for (let at = period[0]; at < period[1]; at++) {
        const state = transitions.findLast((each) => each[0] <= at)?.[1];
        const healths = incidents.map(({ steps }) => steps.findLast((each) => each[1] <= at)?.[2]);
        const isWatched = watches.some(([from, to]) => from <= at && at < to);
        if (state === 'deleted') continue;
        if (!isWatched || !['up', 'down', 'idle'].includes(state)) expected.unknown++;
        else if (state === 'idle') expected.idle++;
        else {
          const isDown = state === 'down' || healths.includes('Down');
          expected[isDown ? 'down' : 'up']++;
          if (!isDown && healths.includes('Degraded')) expected.degraded++;
          healths.forEach((health, index) => (downtimes[index] += Number(health === 'Down')));
        }
      }
      const told = [];
      const clock = new WatchClock(union(watches), period);
      expect(measure(transitions, incidents, clock, (_, down) => told.push(down))).toEqual(expected);
      expect(told).toEqual(downtimes);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
