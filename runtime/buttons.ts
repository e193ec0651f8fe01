// Takes clicks in Slack, for the receivers that have buttons.
import { Counter } from 'prom-client';
import { OUTCOMES } from '../functions/buttons/click.ts';
import { UserError } from '../shared/core/model/errors.ts';
import { resolveSecret } from '../shared/platform/secrets/resolve.ts';
import { problemsWhenEmbedded, slackApps } from '../shared/platform/config/modes.ts';
import type { Service } from './service.ts';

export const serveButtons: Service = async (context) => {
  const { config, dryRun, monitoring } = context;
  const [problem] = problemsWhenEmbedded(config);
  if (problem) throw new UserError(problem);
  const apps = [...slackApps(config, 'appToken')];
  // A dry run would take clicks away from the real one.
  if (dryRun || apps.length === 0) return () => undefined;
  for (const [appToken] of apps) await resolveSecret(appToken);

  const clicks = new Counter({
    name: 'pgwhy_clicks_total',
    help: 'Clicks in Slack, by outcome.',
    labelNames: ['outcome'],
    registers: [monitoring.registry],
  });
  for (const outcome of OUTCOMES) clicks.inc({ outcome }, 0);
  const { listenToSlack } = await import('./socket-mode.ts');
  const sockets = apps.map(([appToken, receivers]) =>
    listenToSlack(context, { appToken, receivers }, (outcome) => clicks.inc({ outcome })),
  );
  monitoring.gauge('pgwhy_buttons_connected', '1 while clicks in Slack can reach pgwhy.', () =>
    Number(sockets.every((socket) => socket.isConnected())),
  );
  return () => sockets.forEach((socket) => socket.close());
};
