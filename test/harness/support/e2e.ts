// What every suite on the lab shares.
import { readFileSync } from 'node:fs';
import { Lab } from '../lab/lab.ts';
import { ROOT, Service } from './cli.ts';
import { unless } from './skips.ts';
import { startWebhook } from '../services/slack.ts';
import { parseAll } from './yaml.ts';

export const rulesOf = (name, file = 'examples/rbac.yaml') =>
  parseAll(readFileSync(`${ROOT}/${file}`, 'utf8')).find(
    ({ kind, metadata }) => kind === 'ClusterRole' && metadata.name === name,
  ).rules;

/** The rules that the docs hand to users. */
export const READ = rulesOf('pgwhy-read');
export const WRITE = rulesOf('pgwhy-write');
export const REBUILD = rulesOf('pgwhy-rebuild');

/** Has Helm, moto, cfn-lint and Node 24. Suites that need them pass `{ tools: true }`. */
export const TOOLS_PATH = process.env.PGWHY_TOOLS_PATH;

/** Why suites cannot run, if they cannot. */
export const LAB_MISSING = process.env.PGWHY_LAB_PATH_MISSING;
export const TOOLS_MISSING = LAB_MISSING ?? process.env.PGWHY_TOOLS_PATH_MISSING;

/** A suite with a control plane of its own. What a test passes to `own` is stopped when the test ends. */
export function describeLab(title, define, options?) {
  const path = process.env.PGWHY_LAB_PATH;
  unless(options?.tools ? TOOLS_MISSING : LAB_MISSING, describe)(title, () => {
    const lab = path && new Lab(path);
    const owned = [];
    const own = (thing) => (owned.push(thing), thing);
    let count = 0;
    beforeAll(() => lab.start(options));
    afterEach(async () => {
      for (const thing of owned.splice(0).reverse()) await thing.stop();
    });
    afterAll(() => lab.stop());

    /** A fresh namespace, and a pgwhy that watches it and posts to a webhook. */
    async function watchedNamespace({ labels, config, env, ...rest } = {}) {
      const namespace = await lab.namespace(`team-${++count}`, labels);
      const slack = own(await startWebhook());
      const service = own(
        new Service(lab, {
          config: { namespaces: [namespace], ...config },
          env: { SLACK_WEBHOOK_URL: slack.url, ...env },
          ...rest,
        }),
      );
      return { namespace, slack, service: await service.start() };
    }
    define({ lab, own, watchedNamespace });
  });
}

export function expectOneLine({ code, stdout, stderr }, pattern) {
  expect(stderr).toMatch(/^pgwhy: [^\n]+\n$/);
  expect(stderr).toMatch(pattern);
  expect(stderr).not.toMatch(/unexpected error/);
  expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
}
