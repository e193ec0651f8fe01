// One container of a pod: its pulls, runs, back-off and status, in the kubelet's wording.
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { timestamp } from '../api.ts';
import { Log } from './log.ts';
import { pause } from './pause.ts';
import { keepProbing } from './probes.ts';
import { environmentOf } from './references.ts';
import { startProcess } from './runtime.ts';

const longer = (seconds) => Math.min(seconds * 2 || 10, 300);
const duration = (seconds) => (seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`);

export class Container {
  runs = 0;
  #logs = [];

  /** `list` is `containers` or `initContainers`. */
  constructor(pod, list, name) {
    Object.assign(this, { pod, list, name });
    this.isSidecar = list === 'initContainers' && this.spec.restartPolicy === 'Always';
    this.runsToCompletion = list === 'initContainers' && !this.isSidecar;
    const state = { waiting: { reason: pod.spec.initContainers ? 'PodInitializing' : 'ContainerCreating' } };
    this.status = {
      name,
      image: this.spec.image,
      imageID: '',
      state,
      restartCount: 0,
      ready: false,
      started: false,
    };
  }

  get spec() {
    return this.pod.spec[this.list].find(({ name }) => name === this.name);
  }

  update(status) {
    Object.assign(this.status, status);
    this.pod.report();
  }

  event(type, reason, message) {
    this.pod.event(type, reason, message, `spec.${this.list}{${this.name}}`);
  }

  /** Between two runs, the one that ended is both the current and the previous one. */
  log(isPrevious) {
    if (isPrevious && !this.status.lastState) return undefined;
    return this.#logs.at(isPrevious && !this.status.state.waiting ? -2 : -1);
  }

  async stop(graceSeconds, why = `Stopping container ${this.name}`) {
    const { process } = this;
    if (!process) return;
    this.event('Normal', 'Killing', why);
    process.signal('SIGTERM');
    const timer = setTimeout(() => process.signal('SIGKILL'), graceSeconds * 1000);
    await process.ended;
    clearTimeout(timer);
  }

  /** Runs it under its restart policy until `ending`. Returns whether it ended well. */
  async keepRunning(ending) {
    const policy = this.isSidecar ? 'Always' : this.pod.spec.restartPolicy;
    for (let delay = 0; ; delay = longer(delay)) {
      const prepared = await this.#prepare(ending);
      if (ending.aborted) break;
      const began = Date.now();
      const isSuccess = (await this.#run(prepared)) === 0;
      if (policy === 'Never' || (isSuccess && (this.runsToCompletion || policy === 'OnFailure')))
        return isSuccess;
      await pause(1, ending);
      if (ending.aborted) break;
      this.status.lastState = this.status.state;
      if (Date.now() - began > 600_000) delay = 0;
      if (delay > 0) await this.#backOff(delay, ending);
    }
    if (this.status.state.waiting && this.status.lastState) this.update({ state: this.status.lastState });
    return false;
  }

  #wait(reason, message, seconds, ending) {
    this.update({ state: { waiting: { reason, message } } });
    return pause(seconds, ending);
  }

  #backOff(seconds, ending) {
    const pod = `${this.pod.name}_${this.pod.namespace}(${this.pod.uid})`;
    this.event('Warning', 'BackOff', `Back-off restarting failed container ${this.name} in pod ${pod}`);
    const message = `back-off ${duration(seconds)} restarting failed container=${this.name} pod=${pod}`;
    return this.#wait('CrashLoopBackOff', message, seconds, ending);
  }

  async #failToPull(seconds, ending) {
    const { image } = this.spec;
    const reason = `rpc error: code = NotFound desc = failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: not found`;
    this.event('Normal', 'Pulling', `Pulling image "${image}"`);
    this.event('Warning', 'Failed', `Failed to pull image "${image}": ${reason}`);
    this.event('Warning', 'Failed', 'Error: ErrImagePull');
    await this.#wait('ErrImagePull', reason, 5, ending);
    const backOff = `Back-off pulling image "${image}"`;
    this.event('Normal', 'BackOff', backOff);
    this.event('Warning', 'Failed', 'Error: ImagePullBackOff');
    await this.#wait('ImagePullBackOff', `${backOff}: ErrImagePull: ${reason}`, seconds, ending);
  }

  /** Waits until there is an image and an environment. */
  async #prepare(ending) {
    for (let delay = 10; !ending.aborted; delay = longer(delay)) {
      const image = this.pod.images.find(({ name }) => name.test(this.spec.image));
      if (!image) {
        await this.#failToPull(delay, ending);
        continue;
      }
      this.event('Normal', 'Pulled', `Container image "${this.spec.image}" already present on machine`);
      try {
        return { image, env: await environmentOf(this.pod, this.spec) };
      } catch ({ message }) {
        this.event('Warning', 'Failed', `Error: ${message}`);
        await this.#wait('CreateContainerConfigError', message, 12, ending);
      }
    }
  }

  async #run({ image, env }) {
    const [startedAt, containerID] = [timestamp(), `containerd://${randomBytes(32).toString('hex')}`];
    this.process = startProcess(this.pod, this.spec, image, env);
    this.#logs = [...this.#logs.slice(-1), new Log(this.process.output)];
    writeFileSync(join(this.pod.folder, `${this.name}.pid`), String(this.process.pid));
    this.event('Normal', 'Created', `Created container: ${this.name}`);
    this.event('Normal', 'Started', `Started container ${this.name}`);
    this.update({
      image: this.spec.image,
      containerID,
      restartCount: this.runs++,
      state: { running: { startedAt } },
    });

    const probing = new AbortController();
    void keepProbing(this, probing.signal);
    const exitCode = await this.process.ended;
    probing.abort();
    this.process = undefined;
    const reason = exitCode === 0 ? 'Completed' : 'Error';
    this.update({
      started: false,
      ready: this.runsToCompletion && exitCode === 0,
      state: { terminated: { exitCode, reason, startedAt, finishedAt: timestamp(), containerID } },
    });
    return exitCode;
  }
}
