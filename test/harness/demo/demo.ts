// `npm run demo`: breaks clusters on a real control plane, and shows what pgwhy makes of them.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { painterFor } from '../../../cli/output/colour.ts';
import { CONTROL_PLANE, findTools } from '../lab/binaries.js';
import { Lab } from '../lab/lab.ts';
import { PGWHY, ROOT, Service } from '../support/cli.ts';
import { nodesOf } from '../services/front.ts';
import { startWebhook } from '../services/slack.ts';
import { until } from '../support/wait.ts';
import { foreseen, scenes } from './scenes.ts';

const paint = painterFor(process.stdout);
const heading = (text) => console.log(`\n${paint('bold', `── ${text}`)}`);

function show(program, args, env = process.env) {
  console.log(paint('dim', `$ ${program === PGWHY ? 'pgwhy' : program} ${args.join(' ')}`));
  spawnSync(program, args, { env, cwd: ROOT, stdio: ['ignore', 'inherit', 'inherit'] });
}

function showSlackMessage({ blocks }) {
  const lines = blocks.map((block) => {
    const texts = nodesOf(block).flatMap(({ text }) => (typeof text === 'string' ? text : []));
    return `${block.type === 'rich_text' ? '  ' : ''}${texts.join(' · ')}`;
  });
  console.log(`\n${lines.map((line) => `  ${paint('cyan', 'Slack │')} ${line}`).join('\n')}\n`);
}

function showExamples(reason) {
  console.log(`There is no live demo, because ${reason}.\nHere is pgwhy on saved clusters instead.`);
  for (const name of readdirSync(join(ROOT, 'examples', 'dumps'))) {
    heading(name);
    show(PGWHY, ['diagnose', '-f', `examples/dumps/${name}`]);
  }
  heading('What would go wrong with a manifest');
  show(PGWHY, ['check', '-f', 'examples/check/risky.yaml']);
}

const interrupted = new AbortController();
const running = [];
let cleaning;

function cleanUp() {
  return (cleaning ??= (async () => {
    if (running.length === 0) return;
    for (const thing of running.reverse()) await thing.stop('SIGKILL');
    console.log('\nStopped the lab and removed its files.');
  })());
}

async function play(path) {
  heading('Starting etcd, the API server, the controller manager and the scheduler');
  const lab = new Lab(path);
  running.push(lab);
  await lab.start();
  const slack = await startWebhook(showSlackMessage);
  // Short waits keep the demo short (the defaults are 2m, 10s and 60s), and so many failures would share a digest.
  const config = {
    site: 'demo',
    grace: { default: '6s' },
    incidents: { settle: '1s', resolveAfter: '2s', storm: { threshold: scenes.length } },
  };
  const service = new Service(lab, { config, env: { SLACK_WEBHOOK_URL: slack.url } });
  running.push(slack, service);
  await service.start();
  console.log('pgwhy run is watching. Slack, the operator and the kubelet are stand-ins; the rest is real.');

  const env = { PATH: path, HOME: lab.dir, KUBECONFIG: lab.kubeconfig };
  heading('Before anything is applied: this Cluster would not fit the quota');

  show(PGWHY, ['check', '--live', '-f', await foreseen(lab)], { ...env, PATH: process.env.PATH });

  const template = '{{range .status.conditions}}{{printf "%-14s %-6s %s\\n" .type .status .reason}}{{end}}';
  for (const { title, act, reaches } of scenes) {
    heading(title);
    const before = slack.messages.length;
    const database = await act(lab);
    await database.reaches(reaches);
    await until('a Slack message', () => slack.messages.length > before);
    console.log(paint('dim', `$ kubectl -n ${database.namespace} get cluster pg -o go-template=…`));
    const view = `phase: {{or .status.phase "(none)"}}\n${template}`;
    spawnSync('kubectl', ['-n', database.namespace, 'get', 'cluster', 'pg', '-o', `go-template=${view}`], {
      env,
      stdio: 'inherit',
    });
  }
  heading('The audit trail of the cluster that recovered');
  show(PGWHY, ['history', '-n', 'shop', '--state-dir', service.stateDir]);
}

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => {
    interrupted.abort();
    void cleanUp().then(() => process.exit(130));
  });
}
process.stdout.on('error', () => process.emit('SIGHUP'));

const path = await findTools(CONTROL_PLANE, interrupted.signal).catch(
  (error) => void (interrupted.signal.aborted || showExamples(error.message)),
);
try {
  if (path) await play(path);
} catch (error) {
  if (!interrupted.signal.aborted) console.error(`The demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await cleanUp();
}
