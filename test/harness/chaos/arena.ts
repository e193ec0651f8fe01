// One pgwhy, kept running as Kubernetes would keep it, with everything that it depends on within reach of a fault.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack } from '../aws/stack.ts';
import { installKinds } from '../lab/crds.ts';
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

  /** `tools` is the PATH with moto, and makes this the AWS mode. */
  async start(lab, name, tools?) {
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
    const config = {
      ...SETTINGS,
      receivers: { chat: this.slack.receiver, episodes: this.episodeSlack.receiver },
      routes: [
        { match: { namespace: name }, to: 'chat' },
        { match: { namespace: 'episode-*' }, to: 'episodes' },
      ],
    };

    if (tools) {
      config.sites = { lab: { access: 'agent' } };
      for (const [key, receiver] of Object.entries(config.receivers))
        config.receivers[key] = { ...receiver, token: 'aws-secret:slack' };
      this.stack = new Stack();
      await this.stack.create(tools, lab.dir, config);
      await this.stack.secrets.createSecret({ Name: 'slack', SecretString: this.slack.env.SLACK_BOT_TOKEN });
      await this.stack.startFunctions();
      this.patrol = setInterval(() => this.stack.tick().catch(() => undefined), 10_000);
    }
    Object.assign(env, tools ? this.stack.env('pgwhy-site-lab') : this.slack.env);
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
