// The built pgwhy, running beside one database with the grants that the docs hand to users.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { startHook } from '../services/sinks.ts';
import { startWebhook } from '../services/slack.ts';
import { PGWHY, ROOT, Service } from '../support/cli.ts';
import { parseAll } from '../support/yaml.ts';
import { api } from './api.ts';
import { attempt, quote } from './processes.ts';
import { inState } from './state.ts';

const SOON = '20s';

/** So that a fault takes a minute or two. */
export const SHORT_TIMINGS = {
  grace: {
    default: SOON,
    OperatorUnavailable: SOON,
    ArchivingFailing: SOON,
    DrainBlocked: SOON,
    ResizeStuck: SOON,
  },
  incidents: { settle: '2s', resolveAfter: '5s' },
  remediation: { mode: 'request', after: '5s', primaryStableFor: '10s' },
};

/** In seconds. Both outlast the 30 for which CloudNativePG caches its metrics. */
export const SCRAPED = { interval: 35, grace: 35 };

/** For a fault that the instances' statistics show. */
export function scrapedTimings([cause]) {
  return {
    grace: { ...SHORT_TIMINGS.grace, [cause]: `${SCRAPED.grace}s` },
    incidents: { settle: '0s', resolveAfter: '5s' },
    postgresMetrics: { interval: `${SCRAPED.interval}s` },
  };
}

async function writeKubeconfig(db, file) {
  const documented = ['rbac', 'rbac-proxy'].flatMap((name) =>
    parseAll(readFileSync(join(ROOT, `examples/${name}.yaml`), 'utf8')),
  );
  const rules = documented.filter(({ kind }) => kind === 'ClusterRole').flatMap((role) => role.rules);
  const common = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name: `pgwhy-${db.namespace}` } };
  await db.add('v1', 'ServiceAccount', 'pgwhy');
  await api().create({ ...common, kind: 'ClusterRole', rules });
  await api().create({
    ...common,
    kind: 'ClusterRoleBinding',
    roleRef: { kind: 'ClusterRole', name: common.metadata.name },
    subjects: [{ kind: 'ServiceAccount', namespace: db.namespace, name: 'pgwhy' }],
  });
  const account = `/api/v1/namespaces/${db.namespace}/serviceaccounts/pgwhy`;
  const { status } = await api().call('POST', `${account}/token`, { spec: { expirationSeconds: 86_400 } });
  const kubeconfig = JSON.parse(readFileSync(inState('kubeconfig'), 'utf8'));
  kubeconfig.users[0].user.token = status.token;
  writeFileSync(file, JSON.stringify(kubeconfig));
}

export async function startLive(db, config = {}) {
  const dir = inState('pgwhy', db.namespace);
  const [bin, kubeconfig] = [join(dir, 'bin'), join(dir, 'kubeconfig')];
  mkdirSync(bin, { recursive: true });
  await writeKubeconfig(db, kubeconfig);

  const posts = [];
  const slack = await startWebhook(({ text }) => posts.push({ text, time: Date.now() }));
  const hook = await startHook();
  const service = new Service(
    { dir, kubeconfig },
    {
      config: {
        incidents: {},
        ...config,
        namespaces: [db.namespace],
        receivers: { slack: slack.receiver, hook: hook.receiver },
      },
      env: { ...slack.env, ...hook.env },
    },
  );

  // The person's own pgwhy has the same timings as the one that runs.
  writeFileSync(join(dir, 'timings.json'), JSON.stringify(config));
  const wrapper = `#!/bin/sh\nexec ${quote(PGWHY)} "$@" --config ${quote(join(dir, 'timings.json'))}\n`;
  writeFileSync(join(bin, 'pgwhy'), wrapper, { mode: 0o755 });

  await service.start(180_000);
  return {
    posts,
    events: hook.events,
    path: `${bin}${delimiter}${process.env.PATH}`,
    isOpen: () => hook.events.length > 0 && !hook.events.at(-1).type.endsWith('.closed'),
    async diagnose() {
      const command = [join(bin, 'pgwhy'), 'diagnose', db.name, '-n', db.namespace, '-o', 'json'];
      const { stdout, stderr } = await attempt(command);
      if (!stdout) throw new Error(stderr.trim());
      writeFileSync(join(dir, 'diagnosis.json'), stdout);
      return JSON.parse(stdout).clusters[0];
    },
    async stop() {
      const { stdout, stderr } = await service.stop();
      writeFileSync(join(dir, 'run.log'), stdout + stderr);
      slack.stop();
      hook.stop();
    },
  };
}
