// One function: its synthesized asset on Node 24, and the poller that feeds it from its queue.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { sleep } from '../support/wait.ts';

const RUNTIME = fileURLToPath(new URL('runtime.js', import.meta.url));
/** Lambda stops invoking a function that has been invoked this often in one chain of messages. */
export const LONGEST_CHAIN = 16;

/** Invocations take turns, as in one instance of a Lambda. */
export async function loadLambda({ bundle, env }) {
  const child = spawn('node', [RUNTIME, pathToFileURL(bundle).href], {
    env,
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  const lambda = { output: '', invocations: [], paused: false, timeout: 60_000 };
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (chunk) => (lambda.output += chunk));
  const ended = once(child, 'close');
  const reply = () =>
    Promise.race([
      once(child, 'message').then(([message]) => message),
      ended.then(() => ({ error: `it exited: ${lambda.output}` })),
    ]);
  const started = await reply();
  if (started.error) throw new Error(`${bundle} did not start: ${started.error}`);
  let turn = Promise.resolve();
  return Object.assign(lambda, {
    node: started.node,
    invoke: (event) =>
      (turn = turn.then(() => {
        child.send({ event, timeout: lambda.timeout }, () => undefined);
        return reply();
      })),
    stop: () => child.kill('SIGKILL'),
  });
}

export async function startLambda({ aws, sqs, mapping, queueUrl: QueueUrl, allowsRecursion, ...code }) {
  const lambda = await loadLambda(code);
  const { stop } = lambda;
  /** For each message that the function sent to itself, how many invocations led to it. */
  const chains = new Map();

  async function poll() {
    const { sent } = aws;
    const { Messages = [] } = await sqs.receiveMessage({
      QueueUrl,
      MaxNumberOfMessages: mapping.BatchSize ?? 10,
      MessageSystemAttributeNames: ['All'],
    });
    if (Messages.length === 0) {
      // moto is slow, so it is asked again only when something was sent, or a delayed message may be due.
      for (let waits = 0; waits < 25 && (waits === 0 || aws.sent === sent) && !isStopped; waits++)
        await sleep(100);
      return;
    }
    const Records = Messages.map(({ MessageId, ReceiptHandle, Body, Attributes }) => ({
      messageId: MessageId,
      receiptHandle: ReceiptHandle,
      body: Body,
      attributes: Attributes,
    }));
    const chain = 1 + Math.max(...Records.map(({ body }) => chains.get(body) ?? 0));
    if (chain > LONGEST_CHAIN && !allowsRecursion) return;
    const earlierCalls = aws.calls.length;
    const result = await lambda.invoke({ Records });
    for (const { operation, input } of aws.calls.slice(earlierCalls))
      if (operation === 'SendMessage' && input.QueueUrl === QueueUrl) chains.set(input.MessageBody, chain);
    lambda.invocations.push({ Records, result, chain });
    if (result.error) return;
    // Without this setting, Lambda takes any answer for the success of the whole batch.
    const failures = mapping.FunctionResponseTypes?.includes('ReportBatchItemFailures')
      ? result.batchItemFailures
      : [];
    for (const { messageId, receiptHandle: ReceiptHandle } of Records) {
      if (!failures.some(({ itemIdentifier }) => itemIdentifier === messageId))
        await sqs.deleteMessage({ QueueUrl, ReceiptHandle });
    }
  }

  let isStopped = false;
  let round;
  const polling = (async () => {
    while (!isStopped) await (round = lambda.paused ? sleep(50) : poll());
  })();
  return Object.assign(lambda, {
    /** Returns once no poll is under way. */
    async pause() {
      lambda.paused = true;
      await round;
    },
    async stop() {
      isStopped = true;
      stop();
      await polling;
    },
  });
}
