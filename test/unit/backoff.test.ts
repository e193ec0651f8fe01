import { backoff } from '../../shared/core/text/backoff.ts';

test('the delay starts at `first`, doubles, and stops at `max`', () => {
  const delays = [1, 2, 3, 4, 5].map((failures) => backoff(failures, { first: 250, max: 1500 }));
  expect(delays).toEqual([250, 500, 1000, 1500, 1500]);
});

test('without `max` it keeps doubling', () => {
  expect(backoff(11, { first: 200 })).toBe(204_800);
});

test('an outage long enough to overflow the exponent still waits `max`', () => {
  expect(backoff(5000, { first: 1000, max: 30_000 })).toBe(30_000);
});

test('jitter spreads delays over the upper half, at `max` too', () => {
  const delays = Array.from({ length: 1000 }, () => backoff(9, { first: 250, max: 5000, jitter: true }));
  const [shortest, longest] = [Math.min(...delays), Math.max(...delays)];
  expect(shortest).toBeGreaterThanOrEqual(2500);
  expect(longest).toBeLessThanOrEqual(5000);
  expect(longest - shortest).toBeGreaterThan(2000);
});
