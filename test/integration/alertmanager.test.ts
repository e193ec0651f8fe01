import { describeAlertmanager, startAlertmanager } from '../harness/services/alertmanager.ts';
import { Pipeline, useServices } from '../harness/support/pipeline.ts';

const use = useServices();

describeAlertmanager('a real Alertmanager', () => {
  test('has one alert for an incident through a change of severity and of cause, and none after its end', async () => {
    const server = await use(startAlertmanager);
    const pipeline = new Pipeline({
      receivers: { alerts: { type: 'alertmanager', url: server.url, labels: { team: 'dba' } } },
    });
    await pipeline.see('limping@0 limping@10');
    const labels = {
      alertname: 'PgwhyDatabaseFailing',
      site: 'lab',
      namespace: 'db',
      database: 'pg',
      team: 'dba',
    };
    expect(await server.firing()).toMatchObject([{ labels: { ...labels, severity: 'warning' } }]);
    await pipeline.see('crashing@20 oom@30');
    expect(await server.firing()).toMatchObject([
      { labels: { ...labels, severity: 'critical' }, annotations: { cause: 'OutOfMemory' } },
    ]);
    await pipeline.see('fine@40 fine@100');
    expect(await server.firing()).toEqual([]);

    await pipeline.see('wait@1000');
    const sent = server.requests.length;
    await pipeline.see('wait@9000');
    expect(server.requests).toHaveLength(sent);
  });

  test('gets no new severity during a silence', async () => {
    const server = await use(startAlertmanager);
    const pipeline = await new Pipeline({
      receivers: { alerts: { type: 'alertmanager', url: server.url } },
    }).see('limping@0 limping@10');
    await pipeline.see(
      'crashing@20 wait@200',
      ({ resource }) =>
        (resource.metadata.annotations = { 'pgwhy.io/silence-until': '2026-11-02T10:10:00Z' }),
    );
    expect(await server.firing()).toMatchObject([{ labels: { severity: 'warning' } }]);
    await pipeline.see('wait@700');
    expect(await server.firing()).toMatchObject([{ labels: { severity: 'critical' } }]);
  });

  test('gets the alert again after it was restarted, while another replica is down', async () => {
    const [up, down] = [await use(startAlertmanager), await use(startAlertmanager)];
    down.spoil = () => ({ status: 503 });
    const pipeline = new Pipeline({
      receivers: { alerts: { type: 'alertmanager', url: [down.url, up.url] } },
    });
    await pipeline.see('crashing@0 crashing@10');
    await up.restart();
    expect(await up.firing()).toEqual([]);
    await pipeline.see('wait@130');
    expect(await up.firing()).toHaveLength(1);
  });
});
