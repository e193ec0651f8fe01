// The kubelet cannot tell a long recovery from a server that hangs, and kills both.
import { isAbout, lastSeen } from '../../model/kube-events.ts';
import { containersOf, lastExit, unreadySince } from '../../model/pods.ts';
import { instant, MINUTE, SECOND } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import { currentLogOf, explainLogs } from '../evidence.ts';
import type { InstanceRule } from '../rule.ts';
import { progressOf, PROGRESS_LASTS } from '../spells.ts';
import { quote, readLog, refTo } from '../wording.ts';

/** SIGKILL and SIGTERM, or a clean stop on the latter. */
const STOPPED = [0, 137, 143];

export const startKilled: InstanceRule = (instance, database) => {
  const { pod } = instance;
  const container = pod && containersOf(pod).find(({ name }) => name === database.container);
  const exit = container && lastExit(container);
  if (!pod || !container || !exit || instance.ready || pod.metadata.deletionTimestamp) return undefined;
  const [startedAt, finishedAt] = [instant(exit.startedAt), instant(exit.finishedAt)];
  const neverServed = unreadySince(pod) <= startedAt + MINUTE;
  if (!neverServed || exit.reason === 'OOMKilled' || finishedAt - startedAt < 10 * SECOND) return undefined;

  const events = database.snapshot.events.filter(
    (event) => isAbout(event, 'Pod', pod.metadata) && lastSeen(event) >= startedAt,
  );
  const event =
    events.find(({ message }) => /failed (?:startup|liveness) probe/.test(message)) ??
    events.find(
      ({ message }) => /^(?:Startup|Liveness) probe /.test(message) && STOPPED.includes(exit.exitCode),
    );
  if (!event) return undefined;

  // Until the log is read, the rule for a crash or for a pod that is not ready speaks, and asks for it.
  const log = currentLogOf(pod, container, 0);
  const progress = progressOf(database, log);
  if (!progress || progress.time < finishedAt - PROGRESS_LASTS) return undefined;
  if (explainLogs(database, [log], 'run').known) return undefined;

  return {
    cause: 'StartupTimeout',
    object: refTo('Pod', pod),
    what: `a probe kills ${instance.name} while it is still recovering`,
    evidence: [quote(event), { source: `Log of ${log.pod}/${log.container}`, text: progress.text }],
    fix: [...adviceFor({ cause: 'StartupTimeout' }, instance, database), readLog(database, log)],
    since: unreadySince(pod),
    provisioning: !database.hasServed || instance.isNew,
    explains: ['CrashLoop'],
    logs: [log],
  };
};
