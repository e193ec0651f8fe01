import { clickOn } from '../harness/services/clicks.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { playShift } from '../harness/support/shift-contract.ts';
import { eventually, until } from '../harness/support/wait.ts';

describeLab('an on-call shift, embedded', (context) => {
  test('nothing is lost or said twice, and bad clicks are refused and counted', async () => {
    const { arena, click } = await playShift(context);
    const { slack, service } = arena;

    // Slack drops the connection, and cannot be reached at the next try.
    slack.faults['apps.connections.open'] = ['lose-reply'];
    slack.sockets.cut();
    await until('a new connection', () => !slack.faults['apps.connections.open'][0] && slack.sockets.count());

    const foreign = JSON.parse(JSON.stringify(click.message).replaceAll('\\"lab\\"', '\\"other\\"'));
    for (const payload of [
      clickOn(click.message, 'Acknowledge', { at: Date.now() - 600_000 }),
      clickOn(foreign, 'Acknowledge', { replyTo: slack.replyTo }),
      { ...click, padding: 'x'.repeat(300_000) },
      { type: 'block_actions' },
    ])
      expect(await arena.click(payload)).toBe(true);
    const metrics = await (await service.get('/metrics')).text();
    for (const outcome of ['stale', 'foreign', 'oversized', 'malformed'])
      expect(metrics).toContain(`pgwhy_clicks_total{outcome="${outcome}"} 1\n`);
    expect(metrics).toContain('pgwhy_buttons_connected 1\n');
    await eventually(() => expect(slack.replies).toEqual([expect.stringContaining('another site')]));

    arena.isStopped = true;
    expect(await service.stop()).toMatchObject({ code: 0, stderr: expect.not.stringContaining('s3cr3t') });
  }, 300_000);
});
