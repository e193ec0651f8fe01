import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { PGWHY } from '../harness/support/cli.ts';
import { Database } from '../harness/lab/database.ts';
import { Service } from '../harness/support/cli.ts';
import { describeLab, expectOneLine } from '../harness/support/e2e.ts';
import { startSlack } from '../harness/services/slack.ts';
import { eventually, throughout } from '../harness/support/wait.ts';

describeLab('a pgwhy that is killed and started again', ({ lab, own, watchedNamespace }) => {
  const sent = (service, count) =>
    eventually(async () =>
      expect((await service.history()).filter(({ action }) => action === 'message.send')).toHaveLength(count),
    );

  async function withBot() {
    const bot = own(await startSlack());
    return {
      bot,
      ...(await watchedNamespace({ config: { receivers: { chat: bot.receiver } }, env: bot.env })),
    };
  }

  test('sends no second message, and closes the incident of a database deleted in between', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    const [kept, deleted] = await Promise.all(
      ['kept', 'deleted'].map((name) => Database.serving(lab, namespace, { name })),
    );
    await Promise.all([kept.crash(), deleted.crash()]);
    await sent(service, 2);

    await service.stop('SIGKILL');
    await lab.api.remove(deleted.resource);
    await service.start();

    await eventually(() =>
      expect(slack.texts().slice(2)).toEqual([
        expect.stringMatching(/^Closed: team-\d+\/deleted was deleted/),
      ]),
    );
    await throughout(3000, () => expect(slack.messages).toHaveLength(3));
    expect(
      (await service.history('deleted')).find(({ action }) => action === 'incident.closed').reason,
    ).toMatch(/^deleted/);
  });

  test('finds the message that Slack took just before the kill, and ends the incident in its thread', async () => {
    const { bot, namespace, service } = await withBot();
    bot.faults['chat.postMessage'] = ['hang'];
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await eventually(async () => expect(await bot.threads()).toHaveLength(1));

    await service.stop('SIGKILL');
    await service.start();
    await sent(service, 1);
    await database.recover();

    await sent(service, 2);
    expect(await bot.threads()).toMatchObject([
      {
        text: expect.stringMatching(/^Resolved: team-\d+\/pg has recovered/),
        replies: [expect.stringMatching(/CrashLoop is over after/)],
      },
    ]);
  });

  test('resolves an incident that was mended while it was away', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await sent(service, 1);
    await service.stop('SIGKILL');
    await database.recover();
    await service.start();
    await eventually(() => expect(slack.texts().slice(1)).toEqual([expect.stringMatching(/^Resolved/)]));
  });

  test('takes a database created again under the same name for a new one', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    const database = await Database.serving(lab, namespace);
    await database.crash();
    await sent(service, 1);
    await service.stop('SIGKILL');

    // The finalizer keeps the old crash-looping pod around, under the same label.
    await lab.api.patch(database.pod(), { metadata: { finalizers: ['example.com/hold'] } });
    await lab.api.remove(database.resource);
    const successor = await Database.create(lab, namespace, { serviceAccount: false });
    await service.start();

    await successor.reaches('Available=False/Bootstrapping');
    await eventually(() => expect(slack.texts().slice(1)).toEqual([expect.stringMatching(/was deleted/)]));
  });

  test('refuses a second process on the same state, and ends cleanly on SIGTERM', async () => {
    const { service } = await watchedNamespace();
    expectOneLine(await service.command('run'), /another pgwhy is using the state/);
    expectOneLine(await service.command('cleanup'), /another pgwhy is using the state/);
    expect((await service.stop()).code).toBe(0);
  });

  test('closes as no longer watched, not as deleted, an incident in a namespace that left the scope', async () => {
    const { namespace, service, slack } = await watchedNamespace();
    await (await Database.serving(lab, namespace)).crash();
    await sent(service, 1);
    await service.stop();

    const narrowed = own(
      Object.assign(new Service(lab, { args: ['-n', 'default'] }), {
        flags: service.flags,
        options: service.options,
      }),
    );
    await narrowed.start();
    await eventually(() =>
      expect(slack.texts().slice(1)).toEqual([expect.stringMatching(/is no longer watched/)]),
    );
  });

  test('state that was emptied, removed or overwritten in part is refused, and not replaced', async () => {
    const { service } = await watchedNamespace();
    await service.stop();
    const path = `${service.stateDir}/pgwhy.db`;
    const sound = readFileSync(path);
    for (const suffix of ['-wal', '-shm']) rmSync(path + suffix, { force: true });
    const holed = Buffer.from(sound).fill(0xff, 3 * 4096, 5 * 4096);
    for (const damage of [
      () => writeFileSync(path, ''),
      () => rmSync(path),
      () => writeFileSync(path, holed),
    ]) {
      damage();
      expectOneLine(await service.command('run'), /the state in .*(damaged|malformed)/);
    }
    expect(readFileSync(path).equals(holed)).toBe(true);
  });

  test('when the disk fills it says so and exits, and with room again it has lost nothing', async () => {
    const bin = `${lab.dir}/cramped`;
    writeFileSync(bin, `#!/bin/sh\nulimit -f 1000\nexec "${PGWHY}" "$@"\n`, { mode: 0o755 });
    const { namespace, service, slack } = await watchedNamespace({ bin });
    const database = await Database.serving(lab, namespace);
    for (let restartCount = 3; service.process.child.exitCode === null && restartCount < 500; restartCount++)
      await database.crash({ restartCount });
    expect(await service.process.ended).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/pgwhy: cannot use the state in .*disk/),
    });

    service.options.bin = undefined;
    await service.start();
    await database.reaches('Available=False/CrashLoop');
    await eventually(() => expect(slack.messages).not.toEqual([]));
    expect((await service.history()).filter(({ action }) => action === 'incident.opened')).toHaveLength(1);
  });
});
