import { existsSync, readFileSync } from 'node:fs';
import { eventually, until } from '../support/wait.ts';
import { ControlPlane } from './control-plane.ts';
import { startKubelet } from './kubelet.ts';
import { UPSTREAM_CRD } from './upstream.js';
import { parse } from '../support/yaml.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** A control plane with a node, and the things that tests set up on it. */
export class Lab extends ControlPlane {
  async start({ crd = true, prepare, controllers } = {}) {
    await prepare?.(this);
    await super.start({ controllers });
    this.kubelet = await startKubelet(this);
    await this.api.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'StorageClass',
      metadata: { name: 'standard' },
      provisioner: 'kubernetes.io/no-provisioner',
    });
    if (crd) await this.installCrd();
  }

  async stop() {
    this.kubelet?.stop();
    await super.stop();
  }

  async installCrd() {
    const file = existsSync(UPSTREAM_CRD) ? UPSTREAM_CRD : new URL('cluster-crd.yaml', import.meta.url);
    await this.api.create(parse(readFileSync(file, 'utf8')));
    await eventually(() => this.api.list('postgresql.cnpg.io/v1', 'Cluster'));
  }

  async namespace(name, labels?) {
    await this.api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    return name;
  }

  /** Returns once the quota's usage has been counted. Admission learns of that a moment later. */
  async quota(namespace, hard, spec = {}) {
    const quota = await this.api.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'team-quota', namespace },
      spec: { hard, ...spec },
    });
    await until('the quota to be counted', async () => {
      const { used = {} } = (await this.api.get(quota)).status;
      return Object.keys(hard).every((resource) => resource in used);
    });
    return quota;
  }

  /** A kubeconfig with these rules only, in one namespace or in all. */
  async kubeconfigFor(name, rules, namespace?, server?) {
    const account = await this.api.create({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name, namespace: 'default' },
    });
    const kind = namespace ? 'Role' : 'ClusterRole';
    const head = { apiVersion: `${RBAC}/v1`, metadata: { name, namespace } };
    await this.api.create({ ...head, kind, rules });
    await this.api.create({
      ...head,
      kind: `${kind}Binding`,
      roleRef: { apiGroup: RBAC, kind, name },
      subjects: [{ kind: account.kind, name, namespace: 'default' }],
    });
    const { status } = await this.api.call(
      'POST',
      `/api/v1/namespaces/default/serviceaccounts/${name}/token`,
      { spec: { expirationSeconds: 86_400 } },
    );
    return this.writeKubeconfig(name, { token: status.token, namespace, server });
  }
}
