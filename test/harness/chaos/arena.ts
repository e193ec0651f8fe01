// One pgwhy, kept running as Kubernetes would keep it, with everything that it depends on within reach of a fault.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack } from '../aws/stack.ts';
import { installKinds } from '../lab/crds.ts';
import { APP_TOKEN, signed, SIGNING_SECRET } from '../services/clicks.ts';
import { startSlack } from '../services/slack.ts';
import { launch, Service } from '../support/cli.ts';
import { READ, WRITE } from '../support/e2e.ts';
import { startProxy } from '../support/proxy.ts';
import { freePorts, sleep } from '../support/wait.ts';

const LEASES = {
  apiGroups: ['coordination.k8s.io'],
  resources: ['leases'],
  verbs: ['get', 'create', 'patch'],
};
/** More than the herd can raise, so that its incidents and its messages can be counted against each other. */
export const STORM = { threshold: 15, seconds: 10 };
const SETTINGS = {
  site: 'lab',
  grace: { ArchivingFailing: '1s' },
  incidents: {
    settle: '2s',
    resolveAfter: '2s',
    reopenWithin: '20s',
    storm: { threshold: STORM.threshold, window: `${STORM.seconds}s` },
    flapping: { threshold: 100 },
  },
};

export class Arena {
  /** Why pgwhy ended when no fault had killed it. */
  exits = [];
  episodes = [];
  /** How many patches of its status the API server has applied, by the path of each database. */
  patches = {};

  /** `tools` is the PATH with moto, and makes this the AWS mode. `others` are further services to tell, by name. */
  async start(lab, name, tools?, others = {}) {
    Object.assign(this, { lab, namespace: await lab.namespace(name), account: name });
    await installKinds(lab, 'Backup', 'ScheduledBackup');
    [this.slack, this.episodeSlack, this.proxy] = await Promise.all([
      startSlack(),
      startSlack(),
      startProxy(lab),
    ]);
    this.proxy.onAnswer = ({ method, path, status }) => {
      if (method === 'PATCH' && status === 200) this.patches[path] = (this.patches[path] ?? 0) + 1;
    };
    const kubeconfig = await lab.kubeconfigFor(
      name,
      [...READ, ...WRITE, LEASES],
      undefined,
      this.proxy.server,
    );
    this.skewFile = join(lab.dir, `${name}.skew`);
    writeFileSync(this.skewFile, '0');
    const env = {
      NODE_OPTIONS: `--import=${new URL('clock.js', import.meta.url)}`,
      PGWHY_SKEW: this.skewFile,
    };
    const secrets = { APP_TOKEN, SIGNING_SECRET, ...this.slack.env };
    const buttons = { appToken: 'env:APP_TOKEN', signingSecret: 'env:SIGNING_SECRET', allow: 'anyone' };
    const receivers = { chat: { ...this.slack.receiver, buttons }, episodes: this.episodeSlack.receiver };
    for (const [key, service] of Object.entries(others)) {
      receivers[key] = service.receiver;
      Object.assign(secrets, service.env);
    }
    const config = {
      ...SETTINGS,
      receivers,
      routes: [
        { match: { namespace: name }, to: ['chat', ...Object.keys(others)] },
        { match: { namespace: 'episode-*' }, to: 'episodes' },
      ],
    };

    if (tools) {
      config.sites = { lab: { access: 'agent' } };
      config.receivers = JSON.parse(JSON.stringify(receivers).replaceAll('"env:', '"aws-secret:'));
      this.stack = new Stack();
      await this.stack.create(tools, lab.dir, config);
      for (const [Name, SecretString] of Object.entries(secrets))
        await this.stack.secrets.createSecret({ Name, SecretString });
      await this.stack.startFunctions();
      this.patrol = setInterval(() => this.stack.tick().catch(() => undefined), 10_000);
    }
    Object.assign(env, tools ? this.stack.env('pgwhy-site-lab') : secrets);
    this.config = config;
    this.service = await new Service(lab, { forward: Boolean(tools), kubeconfig, config, env }).start();
    this.supervising = this.#supervise();
    return this;
  }

  async #supervise() {
    const { service } = this;
    for (;;) {
      const { code, stderr } = await service.process.ended;
      if (this.isStopped) return;
      if (code) this.exits.push(stderr.trim().split('\n').at(-1));
      await sleep(500);
      [service.port] = await freePorts(1);
      if (this.isStopped) return;
      service.process = launch(
        [service.verb, ...service.flags, '--listen', `127.0.0.1:${service.port}`],
        service.options,
      );
    }
  }

  /** Delivers a click as Slack would in this mode, and says whether it was answered. */
  async click(payload) {
    if (!this.stack) return this.slack.sockets.send(payload);
    return (await this.stack.lambdas.buttons.invoke(signed(payload))).statusCode === 200;
  }

  skew(milliseconds) {
    writeFileSync(this.skewFile, String(milliseconds));
    this.service.process.child.kill('SIGUSR2');
  }

  async stop() {
    this.isStopped = true;
    clearInterval(this.patrol);
    await this.service?.stop('SIGKILL');
    const parts = [this.stack, this.slack, this.episodeSlack, this.proxy];
    await Promise.all([this.supervising, ...parts.map((part) => part?.stop())]);
  }
}
