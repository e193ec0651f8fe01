// Lays out objects and logs as `kubectl cnpg report` does.
import { Zip, ZipDeflate } from 'fflate';
import { stringify } from './yaml.ts';

/** Streamed, as Go writes one: an entry's sizes come after its data. */
export function zip(files) {
  const chunks = [];
  const archive = new Zip((_, chunk) => chunks.push(chunk));
  for (const [name, content] of Object.entries(files)) {
    const entry = new ZipDeflate(name, { level: 1 });
    archive.add(entry);
    entry.push(Buffer.from(content), true);
  }
  archive.end();
  return Buffer.concat(chunks);
}

/** kubectl and the plugin write keys in alphabetical order. */
export const asYaml = (value) => stringify(value, { sortKeys: true, seqNoIndent: true });

export const asList = (items) => ({
  apiVersion: 'v1',
  items,
  kind: 'List',
  metadata: { resourceVersion: '' },
});

const untyped = (object) => ({ ...object, apiVersion: undefined, kind: undefined });

export function clusterReport(
  objects,
  { folder = 'report_cluster_pg_20261102_100000', format = 'yaml', logs = {} } = {},
) {
  const of = (kind) => objects.filter((object) => object.kind === kind).map(untyped);
  const list = (kind) => ({ items: of(kind), metadata: { resourceVersion: '7' } });
  const manifests = {
    cluster: of('Cluster')[0],
    'cluster-pods': list('Pod'),
    'cluster-jobs': list('Job'),
    events: list('Event'),
    'cluster-pvcs': list('PersistentVolumeClaim'),
  };
  const print = format === 'yaml' ? asYaml : (value) => JSON.stringify(value, null, 2);
  return Object.fromEntries([
    [`${folder}/`, ''],
    ...Object.entries(manifests).map(([name, value]) => [
      `${folder}/manifests/${name}.${format}`,
      print(value),
    ]),
    ...Object.entries(logs).map(([name, text]) => [`${folder}/${name}`, text]),
  ]);
}

export function operatorReport(log) {
  const folder = 'report_operator_20261102_100000';
  const metadata = { namespace: 'cnpg-system', name: 'manager' };
  const spec = { containers: [{ name: 'manager' }] };
  return {
    [`${folder}/manifests/deployment.yaml`]: asYaml({ metadata, spec: { replicas: 1, template: { spec } } }),
    [`${folder}/manifests/operator-pods.yaml`]: asYaml([
      { metadata: { ...metadata, name: 'manager-6b9f7-abcde' }, spec },
    ]),
    [`${folder}/manifests/cnpg-ca-secret(secret).yaml`]: asYaml({ data: { 'ca.key': '' }, metadata }),
    [`${folder}/operator-logs/manager-6b9f7-abcde-logs.jsonl`]: withPrevious('', log),
  };
}

export const withPrevious = (previous, current) =>
  `"====== Beginning of Previous Log ====="\n${previous}\n"====== End of Previous Log ====="\n${current}\n`;
