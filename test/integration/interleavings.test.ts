import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ROOT } from '../support/cli.ts';

test('in 10,000 interleavings no primary, healthy instance or replacement is annotated, and no annotation is left', async () => {
  // In a process of its own, since jest's sandbox makes it several times slower.
  const args = ['--import', 'tsx', 'test/support/interleavings.ts', '0', '10000'];
  const { broken, counts } = JSON.parse(
    (await promisify(execFile)(process.execPath, args, { cwd: ROOT })).stdout,
  );
  expect(broken.slice(0, 10)).toEqual([]);
  // They must have reached every turn that a rebuild can take.
  const turns = [
    'accept',
    'refuse',
    'annotate',
    'hold',
    'unannotate',
    'start',
    'finish',
    'fail',
    'withdraw',
    'check',
  ];
  expect(
    [...turns.map((turn) => `rebuild.${turn}`), 'asked again'].filter((turn) => !(counts[turn] >= 10)),
  ).toEqual([]);
}, 900_000);
