// What the first release stored opens whole.
import { readFileSync } from 'node:fs';
import Database from 'libsql';
import { statePath } from '../../shared/platform/store/sqlite-file.ts';
import { startHook } from '../harness/services/sinks.ts';
import { Hosted } from '../harness/support/hosted.ts';
import { useServices } from '../harness/support/pipeline.ts';

const use = useServices();

test('a state in format 1 keeps its audit trail, delivers its queue, and resolves its open incident', async () => {
  const hook = await use(startHook);
  const hosted = new Hosted();
  const sqlite = new Database(statePath(hosted.dir));
  sqlite.exec(readFileSync(new URL('../fixtures/format-1/state.sql', import.meta.url), 'utf8'));
  sqlite.close();

  hosted.start({ receivers: { hook: hook.receiver } });
  try {
    await hosted.host.bus.idle();
    expect(hook.types()).toBe('opened');
    await hosted.see('crashing@20 fine@30 fine@100');
    expect(hook.types()).toBe('opened closed');
    const records = await hosted.records('incident.');
    expect(records.map(({ action, incidentId }) => `${action} ${incidentId}`)).toEqual([
      'incident.opened a3443decb887def2',
      'incident.closed a3443decb887def2',
    ]);
  } finally {
    await hosted.stop();
  }
});
