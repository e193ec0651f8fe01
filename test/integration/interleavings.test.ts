import { build } from 'esbuild';
import { BUNDLING } from '../../infra/bundles.ts';
import { launch, ROOT } from '../harness/support/cli.ts';

test('in 10,000 interleavings no primary, healthy instance or replacement is annotated, and no annotation is left', async () => {
  // Bundled and in a process of its own, since jest's sandbox makes it several times slower.
  const entryPoints = [`${ROOT}/test/harness/support/interleavings.ts`];
  const [{ text: input }] = (await build({ ...BUNDLING, entryPoints, write: false })).outputFiles;
  const args = ['--input-type=module', '-', '0', '10000'];
  const { stdout, stderr } = await launch(args, { bin: process.execPath, input }).ended;
  expect(stderr).toBe('');
  const { broken, counts } = JSON.parse(stdout);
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
