// The chart's dashboard, on a real Prometheus that scrapes `pgwhy run` as the chart's ServiceMonitor says.
import { Database } from '../harness/lab/database.ts';
import { PROMETHEUS_MISSING, startPrometheus } from '../harness/services/prometheus.ts';
import { describeLab } from '../harness/support/e2e.ts';
import { Release } from '../harness/support/helm.ts';
import * as make from '../harness/support/objects.ts';
import { unless } from '../harness/support/skips.ts';
import { eventually } from '../harness/support/wait.ts';

const config = { site: 'lab', metrics: { perDatabase: true } };
const values = { config, serviceMonitor: { enabled: true }, grafanaDashboard: { enabled: true } };

/** As Grafana fills in its variables. */
const filled = (query, namespace = '.*') =>
  query.replaceAll('$site', '.*').replaceAll('$namespace', namespace);

describeLab(
  'metrics for each database',
  ({ lab, own, watchedNamespace }) => {
    test('are off unless asked for, and the dashboard is refused without them', async () => {
      const { namespace, service } = await watchedNamespace();
      await (await Database.serving(lab, namespace)).reaches('Available=True/PrimaryReady');
      expect(await (await service.get('/metrics')).text()).not.toMatch(/pgwhy_database_|team-/);
      await expect(new Release(lab, 'pgwhy').render({ ...values, config: { site: 'lab' } })).rejects.toThrow(
        'needs config.metrics.perDatabase',
      );
    });

    unless(PROMETHEUS_MISSING, test)(
      'feed every query of the dashboard, and end with what they tell of',
      async () => {
        const objects = await new Release(lab, 'pgwhy').render(values);
        const { data, metadata } = objects.find((object) => object.metadata.name === 'pgwhy-grafana');
        expect(metadata.labels.grafana_dashboard).toBe('1');
        const { panels, templating } = JSON.parse(data['pgwhy.json']);
        const [{ honorLabels }] = objects.find(({ kind }) => kind === 'ServiceMonitor').spec.endpoints;

        const { namespace, service } = await watchedNamespace({ config });
        const labels = { namespace: 'pgwhy', service: 'pgwhy', pod: 'pgwhy-0' };
        const prometheus = own(await startPrometheus(`127.0.0.1:${service.port}`, { labels, honorLabels }));
        const fine = await Database.serving(lab, namespace, { name: 'fine' });
        const broken = await Database.serving(lab, namespace, { name: 'broken' });
        await broken.crash({ log: make.LOST_CONTROL_FILE });

        /** By title: a number, or the rows of a table, or the legends of a graph. */
        async function look(chosen?) {
          const shown = {};
          for (const { title, type, targets } of panels) {
            const [{ expr, instant, legendFormat }] = targets;
            const [query, end] = [filled(expr, chosen), Date.now() / 1000];
            const { result } = await (instant
              ? prometheus.ask('query', { query })
              : prometheus.ask('query_range', { query, start: end - 120, end, step: 1 }));
            shown[title] = result.map(({ metric, value }) =>
              type === 'stat'
                ? Number(value[1])
                : (legendFormat?.replace(/{{(\w+)}}/g, (_, key) => metric[key]) ?? metric),
            );
          }
          return shown;
        }

        const database = { site: 'lab', namespace, name: 'broken' };
        await eventually(async () =>
          expect(await look()).toEqual({
            Databases: [2],
            Down: [1],
            Blocked: [0],
            Degraded: [0],
            Unknown: [0],
            'Out of sync': [0],
            'Not healthy': [{ ...database, health: 'Down' }],
            Findings: [{ ...database, cause: 'DataDirectoryDamaged', severity: 'critical' }],
            'Databases by health': expect.arrayContaining(['Down', 'Healthy']),
            'Databases by cause': ['DataDirectoryDamaged'],
            'When each was failing': [`lab ${namespace}/broken: Down`],
          }),
        );
        // No data is not shown as nothing wrong.
        expect(await look('elsewhere')).toMatchObject({ Databases: [], Down: [], Findings: [] });

        const choices = templating.list
          .filter(({ type }) => type === 'query')
          .map(({ query }) => /^label_values\((.+), (\w+)\)$/.exec(filled(query)))
          .map(([, series, label]) => prometheus.ask(`label/${label}/values`, { 'match[]': series }));
        expect(await Promise.all(choices)).toEqual([['lab'], [namespace]]);

        await broken.recover();
        await lab.api.remove(fine.resource);
        await eventually(async () =>
          expect(await look()).toMatchObject({ Databases: [1], Down: [0], 'Not healthy': [], Findings: [] }),
        );
      },
    );
  },
  { tools: true },
);
