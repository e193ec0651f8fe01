// `check --live` is asked first, and then Kubernetes is.
import PQueue from 'p-queue';
import { installKinds } from '../harness/lab/crds.ts';
import { furnish, manifestOf, outcomeOf, pairOf, prepare, REFUSALS } from '../harness/lab/pairs.ts';
import { pgwhy } from '../harness/support/cli.ts';
import { describeLab } from '../harness/support/e2e.ts';

const FIRST = Number(process.env.PGWHY_FIRST_SEED ?? 0);

describeLab('predictions', ({ lab }) => {
  test('of 200 pairs, check --live says "refused" of exactly those that Kubernetes then refuses', async () => {
    const pairs = Array.from({ length: 200 }, (_, index) => pairOf(FIRST + index));
    const forAll = (act) => new PQueue({ concurrency: 16 }).addAll(pairs.map((pair) => () => act(lab, pair)));
    await installKinds(lab, 'postgresql');
    await furnish(lab);
    await forAll(prepare);

    const input = pairs.map((pair) => JSON.stringify(manifestOf(pair))).join('\n');
    const { stdout, stderr } = await pgwhy(
      ['check', '--live', '-f', '-', '-o', 'json', '--kubeconfig', lab.kubeconfig],
      { input },
    );
    expect(stderr).toBe('');
    const { clusters } = JSON.parse(stdout);
    expect(
      clusters.flatMap(({ unchecked }) => unchecked.filter(({ what }) => !what.startsWith('BackupStale'))),
    ).toEqual([]);
    const outcomes = await forAll(outcomeOf);

    const wrong = pairs.flatMap((pair, index) => {
      const { risks } = clusters.find(({ namespace }) => namespace === pair.namespace);
      const foreseen = risks.filter(({ id, level }) => REFUSALS.includes(id) && level === 'high');
      const outcome = outcomes[index];
      const isRight = outcome ? foreseen.some(({ id }) => id === outcome) : foreseen.length === 0;
      return isRight
        ? []
        : [JSON.stringify({ outcome, foreseen: foreseen.map(({ summary }) => summary), pair })];
    });
    expect(wrong).toEqual([]);
    const count = (cause) => outcomes.filter((outcome) => outcome === cause).length;
    expect(REFUSALS.filter((cause) => count(cause) < 3)).toEqual([]);
    expect(count(undefined)).toBeGreaterThan(50);
  }, 600_000);
});
