// `ack`, `silence` and `unsilence`. Each writes annotations, so Kubernetes' RBAC decides who may, in either mode.
import { annotationsFor, requestsIn, type Requests } from '../../shared/core/incidents/annotations.ts';
import { describeSilence } from '../../shared/core/incidents/on-call.ts';
import { ownCondition } from '../../shared/core/model/conditions.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { MAX_SILENCE } from '../../shared/core/model/events.ts';
import { ON_CALL } from '../../shared/core/model/annotations.ts';
import { KINDS } from '../../shared/core/model/kinds.ts';
import { MAX_REASON, type AckRequest } from '../../shared/core/model/on-call.ts';
import type { DatabaseObjects } from '../../shared/core/model/snapshot.ts';
import { operatorNamed } from '../../shared/core/operators/operators.ts';
import { refOf } from '../../shared/core/snapshot/assemble.ts';
import { clip, plain } from '../../shared/core/text/plain.ts';
import { formatDuration, instant, SECOND, timestamp } from '../../shared/core/text/time.ts';
import { loadConfig } from '../../shared/platform/config/load.ts';
import { whoAmI } from '../../shared/platform/kube/access.ts';
import { setAnnotations } from '../../shared/platform/kube/annotations.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { findDatabase } from '../databases.ts';
import type { CommonOptions } from '../options.ts';
import { aimed, onSameInput } from '../output/commands.ts';

interface OnCallOptions extends CommonOptions {
  operator?: string;
}

interface SilenceOptions extends OnCallOptions {
  for: number;
  reason?: string;
  untilRecovered?: boolean;
}

interface Session extends AckRequest {
  objects: DatabaseObjects;
  path: string;
  /** Null removes an annotation. */
  write: (values: Partial<Record<keyof Requests, string | null>>) => Promise<void>;
}

async function begin(options: OnCallOptions, name: string): Promise<Session> {
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options));
  const namespace = options.allNamespaces ? undefined : (options.namespace ?? client.connection.namespace);
  const objects = await findDatabase(client, config, { namespace, name }, options.operator);
  const database = refOf(objects);
  const { isOnNamespace, keys } = annotationsFor(database.operator, name);
  const target = isOnNamespace
    ? { resource: KINDS.namespaces, name: database.namespace }
    : { resource: operatorNamed(database.operator).resource, namespace: database.namespace, name };
  const by = clip(plain(await whoAmI(client)), MAX_REASON);
  return {
    objects,
    path: pathOf(database),
    by,
    at: timestamp(client.now()),
    write: (values) =>
      setAnnotations(
        client,
        target,
        Object.fromEntries(
          Object.entries(values).map(([key, value]) => [keys[key as keyof Requests], value]),
        ),
      ),
  };
}

/** The state is out of this command's reach, but pgwhy's own conditions are not. */
function acknowledged({ objects, path, by }: Session): string {
  const is = (type: string, wanted: string): boolean =>
    ownCondition(objects.resource.status.conditions, type)?.status === wanted;
  if (is('Available', 'True') && is('Degraded', 'False'))
    return `${path} is well by its conditions. If its incident is still open, ${by} has acknowledged it; a later one is not affected.`;
  const which = is('Available', 'False') || is('Degraded', 'True') ? 'the' : 'any';
  return `Acknowledged ${which} open incident of ${path} as ${by}. Reminders stop; worse news and the end still go out.`;
}

export async function ackCommand(options: OnCallOptions, name: string): Promise<number> {
  const session = await begin(options, name);
  const { by, at, write } = session;
  await write({ ack: JSON.stringify({ at, by }) });
  console.log(acknowledged(session));
  return 0;
}

export async function silenceCommand(options: SilenceOptions, name: string): Promise<number> {
  if (options.for < SECOND || options.for > MAX_SILENCE)
    throw new UserError(`--for: expected between 1s and ${formatDuration(MAX_SILENCE)}, such as 2h`);
  const reason = plain(options.reason ?? '') || undefined;
  if (reason && reason.length > MAX_REASON)
    throw new UserError(`--reason: expected at most ${MAX_REASON} characters, not ${reason.length}`);

  const { path, by, at, write } = await begin(options, name);
  const until = timestamp(Math.ceil((instant(at) + options.for) / SECOND) * SECOND);
  const silence = { by, until, reason, endsOnRecovery: options.untilRecovered };
  await write({ silenceUntil: until, silence: JSON.stringify({ at, ...silence }) });
  const undo = onSameInput(
    options,
    `unsilence ${path}`,
    options.operator ? [`--operator ${options.operator}`] : [],
  );
  console.log(`${path} is silenced ${describeSilence(silence)}\nTo end that sooner: ${undo}`);
  return 0;
}

export async function unsilenceCommand(options: OnCallOptions, name: string): Promise<number> {
  const { objects, path, by, at, write } = await begin(options, name);
  // It writes even if no annotation is there, since a silence from Slack has none.
  await write({ silenceUntil: null, silence: JSON.stringify({ at, by }) });
  const isCurrent = (until: string | undefined): boolean => instant(until) > instant(at);
  console.log(
    isCurrent(requestsIn(objects)?.silenceUntil)
      ? `Ended the silence of ${path} as ${by}.`
      : `No annotation silences ${path}. If someone silenced it in Slack, that has ended.`,
  );
  const [namespace] = objects.namespaces;
  const wide = namespace?.metadata.annotations?.[ON_CALL.silenceUntil];
  if (namespace && isCurrent(wide))
    console.log(
      `Its whole namespace stays silenced until ${wide ?? ''}. To end that: ${aimed(options, `kubectl annotate namespace ${namespace.metadata.name} ${ON_CALL.silenceUntil}-`)}`,
    );
  return 0;
}
