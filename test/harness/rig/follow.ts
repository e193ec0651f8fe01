// Follows a finding's steps, running each command as printed.
import { attempt } from './processes.ts';
import { fillIn, stepsToTake } from './steps.ts';

const PATIENCE = 600_000;

/** Returns the steps taken. It fails at a command that does, unless that only reads. */
export async function follow(steps, fault, db, { path, say }) {
  const values = (await fault.values?.(db)) ?? {};
  const taken = [];
  for (const step of stepsToTake(steps, fault)) {
    say(`step: ${step.text}`);
    if (step.command) {
      const command = fillIn(step.command, values);
      say(`$ ${command}`);
      const { code, stdout, stderr } = await attempt(['sh', '-c', command], {
        env: { ...process.env, PATH: path },
        timeout: PATIENCE,
      });
      const failure = `exit ${code}: ${(stderr.trim() || stdout.trim()).split('\n').at(-1)}`;
      if (code !== 0 && step.risk !== 'read') throw new Error(`${command}: ${failure}`);
      if (code !== 0) say(failure);
      taken.push(step);
    } else if (fault.byHand?.step.test(step.text) && !taken.some(({ wasByHand }) => wasByHand)) {
      say('done by hand');
      await fault.byHand.act(db);
      taken.push({ ...step, wasByHand: true });
    }
  }
  return taken;
}
