// The operators' other kinds: upstream's own definition where it is at hand, or else an open schema.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { eventually } from '../support/wait.ts';
import { UPSTREAM_CRD } from './upstream.js';
import { parse } from '../support/yaml.ts';

const KINDS = {
  Backup: ['postgresql.cnpg.io', 'cnpg-1.30.0-backups.yaml'],
  ScheduledBackup: ['postgresql.cnpg.io', 'cnpg-1.30.0-scheduledbackups.yaml'],
  Pooler: ['postgresql.cnpg.io', 'cnpg-1.30.0-poolers.yaml'],
  Database: ['postgresql.cnpg.io', 'cnpg-1.30.0-databases.yaml'],
  postgresql: ['acid.zalan.do', 'zalando-2.0.1-postgresqls.yaml'],
};

export function openCrd(group, kind) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, subresources: { status: {} }, schema }],
    },
  };
}

export async function installKinds(lab, ...kinds) {
  for (const kind of kinds) {
    const [group, file] = KINDS[kind];
    const path = join(dirname(UPSTREAM_CRD), file);
    await lab.api.create(existsSync(path) ? parse(readFileSync(path, 'utf8')) : openCrd(group, kind));
    await eventually(() => lab.api.list(`${group}/v1`, kind));
  }
}
