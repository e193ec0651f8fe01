// The kubelet cannot tell a long recovery from a server that hangs, and kills both.
import { isAbout, lastSeen } from '../../model/kube-events.ts';
import { containersOf, lastExit, unreadySince } from '../../model/pods.ts';
import { formatDuration, instant, MINUTE, SECOND } from '../../text/time.ts';
import { adviceFor } from '../advice.ts';
import { currentLogOf, explainLogs } from '../evidence.ts';
import type { InstanceRule } from '../rule.ts';
import { progressOf, PROGRESS_LASTS } from '../spells.ts';
import { quote, readLog, refTo } from '../wording.ts';

/** SIGKILL and SIGTERM, or a clean stop on the latter. */
const STOPPED = [0, 137, 143];
/** Of a Go program that panics, or that gets SIGTERM as PID 1 before it listens for that. */
const GO_EXIT = 2;
/** Even a start with nothing to recover may need more. */
const TOO_SHORT = 30 * SECOND;

export const startKilled: InstanceRule = (instance, database) => {
  const { pod } = instance;
  const container = pod && containersOf(pod).find(({ name }) => name === database.container);
  const exit = container && lastExit(container);
  if (!pod || !container || !exit || instance.ready || pod.metadata.deletionTimestamp) return undefined;
  const [startedAt, finishedAt] = [instant(exit.startedAt), instant(exit.finishedAt)];
  const neverServed = unreadySince(pod) <= startedAt + MINUTE;
  const { startAllowance = Infinity } = database.recipes.specified?.(database) ?? {};
  const lasted = finishedAt - startedAt;
  // The last probe comes up to a period before the allowance ends.
  const isRushed = startAllowance <= TOO_SHORT && lasted >= startAllowance - 10 * SECOND;
  if (!neverServed || exit.reason === 'OOMKilled' || (lasted < 10 * SECOND && !isRushed)) return undefined;

  const events = database.snapshot.events.filter(
    (event) => isAbout(event, 'Pod', pod.metadata) && lastSeen(event) >= startedAt,
  );
  const hasPanicked = database.snapshot.logs.some(
    (log) => log.pod === pod.metadata.name && log.lines.some((line) => /^(?:panic|fatal error):/.test(line)),
  );
  const wasStopped = STOPPED.includes(exit.exitCode) || (exit.exitCode === GO_EXIT && !hasPanicked);
  const event =
    events.find(({ message }) => /failed (?:startup|liveness) probe/.test(message)) ??
    events.find(({ message }) => /^(?:Startup|Liveness) probe /.test(message) && wasStopped);
  if (!event) return undefined;

  // Until the log is read, the rule for a crash or for a pod that is not ready speaks, and asks for it.
  const log = currentLogOf(pod, container, 0);
  const progress = progressOf(database, log);
  const isRecovering = progress !== undefined && progress.time >= finishedAt - PROGRESS_LASTS;
  const isRead = database.snapshot.logs.some((each) => each.pod === log.pod && !each.unread);
  if (!isRecovering && !(isRushed && isRead)) return undefined;
  if (explainLogs(database, [log], 'run').known) return undefined;

  return {
    cause: 'StartupTimeout',
    object: refTo('Pod', pod),
    what: `a probe kills ${instance.name} while it is still ${isRecovering ? 'recovering' : 'starting'}`,
    evidence: [
      quote(event),
      isRecovering
        ? { source: `Log of ${log.pod}/${log.container}`, text: progress.text }
        : {
            source: `Spec of ${database.ref.kind}/${database.name}`,
            text: `the startup probe allows ${formatDuration(startAllowance)}`,
          },
    ],
    fix: [...adviceFor({ cause: 'StartupTimeout' }, instance, database), readLog(database, log)],
    since: unreadySince(pod),
    provisioning: !database.hasServed || instance.isNew,
    explains: ['CrashLoop'],
    logs: [log],
  };
};
