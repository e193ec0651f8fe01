// Trouble that must not hide, delay or fake other trouble. Each episode checks its own promises.
import * as make from '../support/objects.ts';
import { sleep } from '../support/wait.ts';
import { STORM } from './arena.ts';
import { Episode } from './episode.ts';

/** Longer than an incident takes to open or to resolve. */
const LONG_ENOUGH = 6000;
const DEFAULT_GRACE = 120_000;
const DAMAGED = 'Available=False/DataDirectoryDamaged';

const isLogIn = (namespace, { path }) => path.includes(`/namespaces/${namespace}/`) && path.endsWith('/log');
const isResolved = ({ action }) => action === 'incident.closed';

function failBackup({ api, namespace, name }) {
  const backup = { apiVersion: 'postgresql.cnpg.io/v1', kind: 'Backup', metadata: { namespace, name } };
  return api
    .create({ ...backup, spec: { cluster: { name } } })
    .then(() => api.setStatus(backup, { phase: 'failed', error: 'exit status 1', stoppedAt: make.iso() }));
}

/** Restarts pgwhy with some of its reads refused, and gives it time to draw the wrong conclusion. */
async function restartWithout(episode, isWithheld, random) {
  const other = await episode.serving('other');
  const status = random() < 0.5 ? 403 : 500;
  const refuse = (request, response) => isWithheld(request) && response.writeHead(status).end();
  await episode.intercepting(refuse, async () => {
    await episode.arena.service.stop('SIGTERM');
    await other.crash({ exitCode: 137, reason: 'OOMKilled' });
    await episode.told(other, 'OutOfMemory');
    await sleep(LONG_ENOUGH);
  });
}

const RESTARTS = {
  async 'restart without Backups'(episode, _, random) {
    const database = await episode.serving('pg');
    await failBackup(database);
    await episode.told(database, 'BackupFailed');
    episode.forbid(database, 'resolved unmended', isResolved);
    await restartWithout(episode, ({ path }) => path.endsWith('/backups'), random);
    await episode.reaches(database, 'Degraded=True/BackupFailed');
  },

  async 'restart without logs'(episode, _, random) {
    const database = await episode.serving('pg');
    await database.crash({ log: make.LOST_CONTROL_FILE });
    await episode.told(database, 'DataDirectoryDamaged');
    await episode.reaches(database, DAMAGED);
    const since = Date.now();
    const isVaguer = ({ time, reason }) =>
      Date.parse(time) > since && /\/CrashLoop|Unrecoverable=(False|Unknown)/.test(reason);
    episode.forbid(database, 'resolved unmended', isResolved);
    episode.forbid(database, 'made vaguer', isVaguer);
    await restartWithout(episode, (request) => isLogIn(database.namespace, request), random);
    await episode.reaches(database, DAMAGED);
  },
};

const OTHERS = {
  async 'hang log reads'(episode) {
    const crowd = await episode.several(12);
    const other = await episode.serving('pg', {}, await episode.addNamespace());
    const hung = new Set();
    let [wereQueued, hasWaited] = [undefined, undefined];
    function hang(request, response) {
      // It has waited if it comes after all the others, some of which still stood in the queue at the first time-out.
      if (isLogIn(other.namespace, request)) hasWaited ??= hung.size === crowd.length && wereQueued === true;
      if (!isLogIn(crowd[0].namespace, request)) return false;
      response.on('close', () => (wereQueued ??= hung.size < crowd.length));
      return hung.add(request.path);
    }
    await episode.intercepting(hang, async () => {
      await Promise.all(crowd.map((each) => episode.api.setStatus(each.pod(), make.crashLooping())));
      await other.crash({ log: make.LOST_CONTROL_FILE });
      await episode.reaches(other, DAMAGED);
      for (const database of crowd) await episode.reaches(database, 'Available=False/CrashLoop');
    });
    if (hasWaited) episode.problems.push("a log was read only after another namespace's had timed out");
    await sleep(STORM.seconds * 1000);
  },

  async 'write a field that the schema refuses'(episode) {
    const database = await episode.serving('pg');
    const term = { topologyKey: 'kubernetes.io/hostname', namespaces: ['${NAMESPACE}'] };
    const additionalPodAntiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: [term] };
    const edited = await episode.api.patch(database.resource, {
      spec: { affinity: { additionalPodAntiAffinity } },
    });
    await database.crash({ log: make.LOST_CONTROL_FILE });
    await episode.told(database, 'DataDirectoryDamaged');
    await episode.waitFor('conditions for the new generation', async () => {
      const { Available } = await database.conditions();
      return Available.status === 'False' && Available.observedGeneration === edited.metadata.generation;
    });
  },

  async 'delete a namespace'(episode) {
    const [gone, stopping] = await episode.several(2);
    for (const database of [gone, stopping])
      episode.forbid(database, 'a false page', ({ action }) => action === 'incident.opened');
    const { api } = episode;
    await api.remove({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: gone.namespace } });
    // The Clusters are deleted only when the last pod has stopped, which this one never does.
    await episode.waitFor(
      'Kubernetes to delete the pods',
      async () => (await api.get(stopping.pod())).metadata.deletionTimestamp,
    );
    await api.setStatus(stopping.pod(), make.running('postgres', make.iso(), { ready: false }));
    await api.remove(gone.pod());
    episode.leaveFor(DEFAULT_GRACE + LONG_ENOUGH);
  },

  async 'add a second root cause'(episode) {
    const database = await episode.serving('pg', { instances: 2 });
    await database.crash({ serial: 2 });
    await episode.told(database, 'CrashLoop');
    await database.setStatus(
      {},
      {
        type: 'ContinuousArchiving',
        status: 'False',
        reason: 'ContinuousArchivingFailing',
        message: 'unexpected failure invoking barman-cloud-wal-archive: exit status 4',
        lastTransitionTime: make.iso(),
      },
    );
    await episode.waitFor('a post about the archiving', () =>
      episode.posts().some(({ all }) => all.includes('ArchivingFailing')),
    );
  },

  async 'go down in a storm of warnings'(episode, _, random) {
    const [bystander, ...warned] = await episode.several(STORM.threshold + 4);
    await Promise.all(warned.map(failBackup));
    const roots = () => episode.posts().filter(({ thread_ts: parent }) => !parent);
    const isDigest = ({ all }) => all.includes('storm-');
    await episode.waitFor('a digest', () => roots().some(isDigest));
    const hasOwnPost = ({ name }) =>
      roots().some((post) => !isDigest(post) && post.text.includes(`/${name} `));
    const victim = random() < 0.5 ? bystander : warned.find((database) => !hasOwnPost(database));
    await victim.crash();
    await episode.told(victim, 'CrashLoop');
    await sleep(STORM.seconds * 1000);
  },

  async 'flood with evicted pods'(episode) {
    const [flooded, other] = await episode.several(2);
    const message = 'The node was low on resource: ephemeral-storage.';
    async function evict(serial) {
      const pod = flooded.pod(serial);
      await episode.api.create({ ...pod, spec: { ...pod.spec, nodeName: 'node-1' } });
      await episode.api.setStatus(pod, { ...make.ended('postgres', 137), reason: 'Evicted', message });
    }
    for (let serial = 2; serial < 302; serial += 10) {
      await Promise.all(Array.from({ length: 10 }, (_, index) => evict(serial + index)));
      if (serial === 152) await other.crash({ log: make.LOST_CONTROL_FILE });
    }
    await episode.told(other, 'DataDirectoryDamaged');
    await flooded.crash({ log: make.LOST_CONTROL_FILE });
    await episode.reaches(flooded, DAMAGED);
  },

  async 'log huge statements'(episode) {
    const database = await episode.serving('pg');
    const statement = make.logLine.postgres(
      'LOG',
      `statement: INSERT INTO t VALUES ('${'x'.repeat(200_000)}')`,
    );
    const panic = make.logLine.postgres(
      'PANIC',
      'could not write to file "pg_wal/xlogtemp.42": No space left on device',
    );
    await database.crash({ log: [statement, statement, statement, panic].join('\n') });
    await episode.reaches(database, 'Available=False/DiskFull');
    await episode.told(database, 'DiskFull');
  },
};

const asFaults = (plays) =>
  Object.fromEntries(Object.entries(plays).map(([title, play]) => [title, Episode.fault(title, play)]));

export const [LETHAL_EPISODES, EPISODES] = [RESTARTS, OTHERS].map(asFaults);
