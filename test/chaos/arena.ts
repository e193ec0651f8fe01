// One pgwhy, kept running as Kubernetes would keep it, with everything that it depends on within reach of a fault.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Stack } from '../aws/stack.ts';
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
const SETTINGS = {
  site: 'lab',
  // Each incident gets a message of its own, so that the two can be counted against each other.
  incidents: {
    settle: '2s',
    resolveAfter: '2s',
    reopenWithin: '20s',
    storm: { threshold: 1000 },
    flapping: { threshold: 100 },
  },
};

export class Arena {
  /** Why pgwhy ended when no fault had killed it. */
  exits = [];

  /** `tools` is the PATH with moto, and makes this the AWS mode. */
  async start(lab, name, tools?) {
    Object.assign(this, { lab, namespace: await lab.namespace(name), account: name });
    [this.slack, this.proxy] = await Promise.all([startSlack(), startProxy(lab)]);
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
    const config = { ...SETTINGS, namespaces: [name], receivers: { chat: this.slack.receiver } };

    if (tools) {
      config.sites = { lab: { access: 'agent' } };
      config.receivers.chat = { ...this.slack.receiver, token: 'aws-secret:slack' };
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
    await Promise.all([this.supervising, this.stack?.stop(), this.slack?.stop(), this.proxy?.stop()]);
  }
}
