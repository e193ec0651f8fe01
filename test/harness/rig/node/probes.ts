// Startup, readiness and liveness probes, which fail in the kubelet's wording.
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { connect } from 'node:net';
import { text } from 'node:stream/consumers';
import { pause } from './pause.ts';

/** Returns what is wrong, if anything. */
async function probeOnce({ pod, spec, process }, { httpGet, tcpSocket, exec, timeoutSeconds }) {
  const signal = AbortSignal.timeout(timeoutSeconds * 1000);
  if (exec) {
    const child = process.exec(exec.command, { timeout: timeoutSeconds * 1000 });
    const [[code], ...output] = await Promise.all([
      once(child, 'close'),
      text(child.stdout),
      text(child.stderr),
    ]);
    return code === 0 ? undefined : output.join('');
  }

  const named = (httpGet ?? tcpSocket).port;
  const port = spec.ports?.find(({ name }) => name === named)?.containerPort ?? named;
  const url = httpGet && `${httpGet.scheme.toLowerCase()}://${pod.ip}:${port}${httpGet.path}`;
  const attempt = url
    ? (httpGet.scheme === 'HTTPS' ? https : http).get(url, { agent: false, rejectUnauthorized: false })
    : connect(port, pod.ip);
  try {
    const [response] = await once(attempt, url ? 'response' : 'connect', { signal });
    return response?.statusCode >= 400
      ? `HTTP probe failed with statuscode: ${response.statusCode}`
      : undefined;
  } catch ({ code }) {
    const dial = `dial tcp ${pod.ip}:${port}`;
    const reasons = {
      ECONNREFUSED: `${dial}: connect: connection refused`,
      ABORT_ERR: url
        ? 'context deadline exceeded (Client.Timeout exceeded while awaiting headers)'
        : `${dial}: i/o timeout`,
    };
    return `${url ? `Get "${url}": ` : ''}${reasons[code] ?? 'EOF'}`;
  } finally {
    attempt.on('error', () => undefined).destroy();
  }
}

/** Yields true for each success, and false for each failure from the threshold on. */
async function* verdicts(container, kind, signal) {
  const probe = container.spec[`${kind.toLowerCase()}Probe`];
  // The kubelet's first probe comes at some point in its period, not the instant that the process starts.
  await pause(
    (probe.initialDelaySeconds ?? 0) + Math.min(probe.periodSeconds / 2, kind === 'Startup' ? 5 : 1),
    signal,
  );
  for (let failures = 0; !signal.aborted; await pause(probe.periodSeconds, signal)) {
    const problem = await probeOnce(container, probe);
    if (signal.aborted) return;
    failures = problem === undefined ? 0 : failures + 1;
    if (failures > 0) container.event('Warning', 'Unhealthy', `${kind} probe failed: ${problem}`);
    if (failures === 0 || failures >= probe.failureThreshold) yield failures === 0;
  }
}

/** Sets the container's `started` and `ready`, or stops it, until `signal` says that its process has ended. */
export async function keepProbing(container, signal) {
  const { pod, spec } = container;
  const untilDeleted = AbortSignal.any([signal, pod.ending]);
  const restart = (kind) =>
    container.stop(
      pod.spec.terminationGracePeriodSeconds,
      `Container ${spec.name} failed ${kind} probe, will be restarted`,
    );

  if (spec.startupProbe) {
    const { value: hasStarted, done } = await verdicts(container, 'Startup', untilDeleted).next();
    if (done) return;
    if (!hasStarted) return restart('startup');
  }
  container.update({ started: true, ready: !spec.readinessProbe && !container.runsToCompletion });

  async function readiness() {
    for await (const ready of verdicts(container, 'Readiness', signal)) container.update({ ready });
  }
  async function liveness() {
    for await (const isAlive of verdicts(container, 'Liveness', untilDeleted))
      if (!isAlive) return restart('liveness');
  }
  await Promise.all([spec.readinessProbe && readiness(), spec.livenessProbe && liveness()]);
}
