// Saves a database as a case: its objects, its logs and the operator's, and what its instances say of themselves.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import pTimeout from 'p-timeout';
import { ROOT } from '../support/cli.ts';
import { api, timestamp } from './api.ts';
import { logOf, operatorPods } from './logs.ts';
import { settings, STATE } from './state.ts';
import { fitLogs, stripBuildPaths, stripFolders } from './strip.ts';

const [LOG_LINES, LOG_BYTES] = [150, 90_000];

const KINDS = [
  ...['Pod', 'PersistentVolumeClaim', 'ResourceQuota', 'LimitRange', 'Event'].map((kind) => ['v1', kind]),
  ['batch/v1', 'Job'],
  ['policy/v1', 'PodDisruptionBudget'],
];

async function objectsOf(operator, db) {
  const lists = await Promise.all(
    [...operator.kinds, ...KINDS].map(([version, kind]) => db.list(kind, version)),
  );
  const { namespace, selector } = operator.pods;
  const nodes = await api().list('v1', 'Node');
  const objects = [
    ...lists.flat(),
    ...(await operatorPods(operator)),
    ...(await api().list('apps/v1', 'Deployment', namespace, `labelSelector=${selector}`)),
    ...nodes.filter(({ metadata }) => (metadata.labels.pool ?? db.namespace) === db.namespace),
    ...(await api().list('storage.k8s.io/v1', 'StorageClass')),
  ];
  for (const { metadata } of objects) {
    delete metadata.managedFields;
    for (const name of ['kubectl.kubernetes.io/last-applied-configuration', ...operator.bulkyAnnotations])
      delete metadata.annotations?.[name];
  }
  return objects;
}

async function logsOf(operator, db, pods) {
  const logs = {};
  for (const pod of pods) {
    const { metadata, status } = pod;
    const folder = metadata.labels?.['job-name'] ? 'job-logs' : 'logs';
    const failedInits = (status.initContainerStatuses ?? []).filter(
      ({ state }) => state.terminated?.exitCode !== 0,
    );
    for (const { name, state, lastState } of [...failedInits, ...(status.containerStatuses ?? [])]) {
      const [file, query] = [`${folder}/${metadata.name}-${name}`, { container: name, tailLines: LOG_LINES }];
      logs[`${file}.jsonl`] = await logOf(pod, query);
      if (lastState?.terminated && !state.waiting)
        logs[`${file}-previous.jsonl`] = await logOf(pod, { ...query, previous: true });
    }
  }
  for (const pod of await operatorPods(operator)) {
    const ours = (await logOf(pod, { tailLines: 5000 })).filter((line) => line.includes(db.namespace));
    logs[`operator-logs/${pod.metadata.name}-logs.jsonl`] = ours.slice(-LOG_LINES);
  }
  return Object.entries(fitLogs(logs, LOG_BYTES))
    .filter(([, lines]) => lines.length > 0)
    .map(([file, lines]) => [file, `${lines.join('\n')}\n`]);
}

/** A read that fails is saved as POD.error. */
async function scrape(db, { file, path, keep = () => true }) {
  try {
    const reading = api().call('GET', `/api/v1/namespaces/${db.namespace}/pods/${path}`);
    const body = await pTimeout(reading, { milliseconds: 15_000 });
    return [
      file,
      `${typeof body === 'string' ? body.split('\n').filter(keep).join('\n') : JSON.stringify(body)}\n`,
    ];
  } catch ({ message }) {
    return [file.replace(/\w+$/, 'error'), `${message}\n`];
  }
}

function expectCase(folder, name, expected) {
  const file = join(folder, 'expected.json');
  const all = { ...(existsSync(file) && JSON.parse(readFileSync(file, 'utf8'))), [name]: expected };
  const sorted = Object.entries(all).sort(([a], [b]) => a.localeCompare(b));
  writeFileSync(file, `${JSON.stringify(Object.fromEntries(sorted), undefined, 2)}\n`);
}

export async function record(operator, db, folder, name, { kind, health, cause, quote, truth }) {
  const objects = await objectsOf(operator, db);
  const at = timestamp(Date.now() + 1000);
  const pods = objects.filter(
    (object) => object.kind === 'Pod' && object.metadata.namespace === db.namespace,
  );
  const items = objects.map((object) => JSON.stringify(object)).join(',\n');
  const files = [
    ['objects.json', `{"apiVersion":"v1","kind":"List","items":[\n${items}\n]}\n`],
    ...(await logsOf(operator, db, pods)),
    ...(await Promise.all(pods.flatMap(operator.scrapes).map((what) => scrape(db, what)))),
  ];

  rmSync(join(folder, name), { recursive: true, force: true });
  for (const [file, text] of files) {
    const path = join(folder, name, file);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, stripFolders(stripBuildPaths(text), [STATE, settings().folder, join(ROOT, '.')]));
  }
  expectCase(folder, name, { at, kind, health, cause, quote, truth });
}
