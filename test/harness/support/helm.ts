// Installs the chart on the lab, and does for its pods what a kubelet would.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { launch, ROOT } from './cli.ts';
import { TOOLS_PATH } from './e2e.ts';
import { freePorts, until } from './wait.ts';
import { parseAll } from './yaml.ts';

export const CHART = join(ROOT, 'infra', 'chart');

const RBAC = 'rbac.authorization.k8s.io/v1';
const KINDS = Object.entries({
  v1: ['ConfigMap', 'PersistentVolumeClaim', 'Pod', 'Service', 'ServiceAccount'],
  'apps/v1': ['Deployment'],
  'batch/v1': ['Job'],
  [RBAC]: ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'],
}).flatMap(([apiVersion, kinds]) => kinds.map((kind) => [apiVersion, kind]));

export class Release {
  constructor(lab, name, namespace = name) {
    Object.assign(this, { lab, name, namespace, dir: mkdtempSync(join(lab.dir, 'helm-')) });
    this.account = { user: `system:serviceaccount:${namespace}:${name}` };
  }

  /** Installs into a new namespace that enforces restricted Pod Security. */
  static async install(lab, name, values, namespace = name) {
    await lab.namespace(namespace, { 'pod-security.kubernetes.io/enforce': 'restricted' });
    const release = new Release(lab, name, namespace);
    await release.upgrade(values);
    return release;
  }

  helm(...args) {
    const env = { PATH: TOOLS_PATH, HOME: this.dir, KUBECONFIG: this.lab.kubeconfig };
    return launch([...args, '--namespace', this.namespace], { bin: 'helm', env }).ended;
  }

  async upgrade(values) {
    await this.#withValues(['upgrade', '--install'], values);
  }

  /** The objects, hooks included, without installing them. */
  async render(values, ...flags) {
    const text = await this.#withValues(['template', ...flags], values);
    return parseAll(text).flatMap((document) => document ?? []);
  }

  async #withValues(command, values) {
    const file = join(this.dir, 'values.json');
    writeFileSync(file, JSON.stringify(values));
    const { code, stdout, stderr } = await this.helm(...command, this.name, CHART, '--values', file);
    if (code !== 0 || stderr) throw new Error(stderr);
    return stdout;
  }

  get(kind, name, apiVersion = 'v1') {
    return this.lab.api.get({ apiVersion, kind, metadata: { namespace: this.namespace, name } });
  }

  /** What carries the release's label, in any namespace. */
  async objects() {
    const query = `labelSelector=app.kubernetes.io/instance=${this.name}`;
    const lists = KINDS.map(([apiVersion, kind]) => this.lab.api.list(apiVersion, kind, undefined, query));
    return (await Promise.all(lists)).flat().map(({ kind, metadata }) => `${kind}/${metadata.name}`);
  }

  /** Waits until that many pods of the component have been admitted and have yet to run. */
  pods(component, count = 1) {
    return until(`${count} ${component} pods`, async () => {
      const query = `labelSelector=app.kubernetes.io/component=${component}&fieldSelector=status.phase=Pending`;
      const pods = await this.lab.api.list('v1', 'Pod', this.namespace, query);
      return pods.length === count && pods;
    });
  }

  async token(account = this.name) {
    const path = `/api/v1/namespaces/${this.namespace}/serviceaccounts/${account}/token`;
    return (await this.lab.api.call('POST', path, { spec: {} })).status.token;
  }

  /** Runs the pod's command on the host, with its ServiceAccount's token, its ConfigMap, claim and Secrets. */
  async run({ spec }) {
    const [{ args, envFrom = [], volumeMounts }] = spec.containers;
    const paths = { ':8080': `127.0.0.1:${(await freePorts(1))[0]}` };
    for (const { name, mountPath } of volumeMounts) {
      const { configMap, persistentVolumeClaim: claim } = spec.volumes.find((volume) => volume.name === name);
      const folder = (paths[mountPath] = join(this.dir, name));
      mkdirSync(folder, { recursive: true });
      if (claim) await this.get('PersistentVolumeClaim', claim.claimName);
      if (!configMap) continue;
      for (const [file, text] of Object.entries((await this.get('ConfigMap', configMap.name)).data)) {
        writeFileSync((paths[join(mountPath, file)] = join(folder, file)), text);
      }
    }

    const token = await this.token(spec.serviceAccountName);
    const kubeconfig = this.lab.writeKubeconfig(`${this.name}-${args[0]}`, {
      token,
      namespace: this.namespace,
    });
    // This PATH has the image's version of Node.
    const env = { PATH: TOOLS_PATH, KUBECONFIG: kubeconfig };
    for (const { secretRef } of envFrom) {
      for (const [key, value] of Object.entries((await this.get('Secret', secretRef.name)).data)) {
        env[key] = Buffer.from(value, 'base64').toString();
      }
    }

    const launched = launch(
      args.map((arg) => paths[arg] ?? arg),
      { env },
    );
    return {
      ended: launched.ended,
      probe: ({ httpGet }) => fetch(`http://${paths[':8080']}${httpGet.path}`),
      stop: () => (launched.child.kill(), launched.ended),
    };
  }

  finish(pod, code) {
    return this.lab.api.setStatus(pod, { phase: code === 0 ? 'Succeeded' : 'Failed' });
  }

  /** Confirms that the pods being deleted have stopped. */
  async reap() {
    for (const pod of await this.lab.api.list('v1', 'Pod', this.namespace)) {
      if (pod.metadata.deletionTimestamp) await this.lab.api.remove(pod);
    }
  }
}

/** Rules as sorted lines, such as `list pods` or `get leases:NAME`. */
export function asLines(rules) {
  const lines = rules.flatMap(({ verbs, resources, resourceNames }) =>
    resources
      .flatMap((resource) => resourceNames?.map((name) => `${resource}:${name}`) ?? resource)
      .flatMap((resource) => verbs.map((verb) => `${verb} ${resource}`)),
  );
  return [...new Set(lines)].sort();
}

/** All that the authorizer lets a user or a group do in a namespace, apart from asking about itself. */
export async function rightsOf(lab, { user = 'someone', group = 'system:authenticated' }, namespace) {
  const path = '/apis/authorization.k8s.io/v1/selfsubjectrulesreviews';
  const review = {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SelfSubjectRulesReview',
    spec: { namespace },
  };
  const { code, stdout, stderr } = await launch(
    ['create', '--raw', path, '-f', '-', '--as', user, '--as-group', group],
    {
      bin: 'kubectl',
      env: { PATH: lab.path, HOME: lab.dir, KUBECONFIG: lab.kubeconfig },
      input: JSON.stringify(review),
    },
  ).ended;
  if (code !== 0) throw new Error(stderr);
  return asLines(JSON.parse(stdout).status.resourceRules).filter((line) => !line.includes('selfsubject'));
}
