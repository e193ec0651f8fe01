import { randomBytes } from 'node:crypto';
import { createInterface } from 'node:readline/promises';
import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { KINDS } from '../../shared/core/model/kinds.ts';
import type { Request } from '../../shared/core/model/rebuild.ts';
import { requireAccess, whoAmI } from '../../shared/platform/kube/access.ts';
import { annotate, unannotate } from '../../shared/platform/kube/annotations.ts';
import type { Target } from '../../shared/platform/kube/call.ts';
import { KubeClient } from '../../shared/platform/kube/client.ts';
import { hasStatus } from '../../shared/platform/kube/errors.ts';
import { inspect } from '../../shared/platform/kube/inspect.ts';
import { loadConnection } from '../../shared/platform/kube/kubeconfig.ts';
import { EVENTS, PODS } from '../../shared/platform/kube/sources.ts';
import { ANNOTATIONS } from '../../shared/core/operators/cnpg/annotations.ts';
import {
  candidatesIn,
  contextOf,
  dataClaimOf,
  type RebuildCandidate,
} from '../../shared/core/rebuild/candidate.ts';
import { PATIENCE, requestOn } from '../../shared/core/rebuild/consent.ts';
import { failing, GUARDS, runGuards } from '../../shared/core/rebuild/guards.ts';
import { askOperator, DISCARD } from '../../shared/core/rebuild/suggest.ts';
import { riskOfUniqueData } from '../../shared/core/rebuild/unique-data.ts';
import { clip, plain } from '../../shared/core/text/plain.ts';
import { formatDuration, timestamp } from '../../shared/core/text/time.ts';
import { didYouMean, type Named } from '../candidates.ts';
import { follow, type FollowTimeouts } from '../follow.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { aimed } from '../output/commands.ts';

interface RebuildOptions extends CommonOptions, FollowTimeouts {
  dryRun?: boolean;
  yes?: boolean;
  discardDivergedCommits?: boolean;
}

export async function rebuildCommand(options: RebuildOptions, pod: string): Promise<number> {
  if (options.allNamespaces) throw new UserError('rebuild takes one namespace: pass -n in place of -A');
  const config = await loadConfig(options.config);
  const client = new KubeClient(loadConnection(options));
  const candidate = await findInstance(client, options.namespace ?? client.connection.namespace, pod, config);
  const { database, instance, cluster } = candidate;
  const { namespace } = database;

  const paint = painterFor(process.stdout);
  const discardsCommits = options.discardDivergedCommits;
  const loss = discardsCommits ? riskOfUniqueData(candidate) : undefined;
  const checks = runGuards(GUARDS, { ...candidate, discardsCommits });
  for (const { name, claim, objection } of checks)
    if (loss && !objection && name === 'no-unique-data')
      console.log(`${paint('yellow', 'waived')}  ${claim}: ${loss}`);
    else
      console.log(
        objection
          ? `${paint('red', 'failed')}  ${claim}: ${plain(objection)}`
          : `${paint('green', 'ok')}      ${claim}`,
      );
  const claim = dataClaimOf(instance);
  if (failing(checks).length > 0 || !claim) {
    console.log(`\n${pod} may not be rebuilt now. Nothing was changed.`);
    return 1;
  }
  const claims = instance.claims.map(({ metadata }) => metadata.name).join(', ');
  console.log(
    `\nA rebuild deletes the volumes of ${namespace}/${pod} (${claims}) in ${client.connection.context} for good, and copies it from ${cluster.status.currentPrimary ?? ''}.`,
  );
  if (loss) console.log(`Commits that only ${pod} holds are lost with them.`);
  if (options.dryRun) return 0;

  const target = { resource: KINDS.claims, namespace, name: claim.metadata.name };
  await requireAccess(client, 'patch', target);
  await requireAccess(client, 'list', { resource: EVENTS, namespace });
  if (!options.yes && !(await confirm(pod))) {
    console.log('Nothing was changed.');
    return 1;
  }

  // Writing a second request would cancel the first, so follow the existing one.
  const found = requestOn(claim, client.now());
  const existing = loss && !found?.discardsCommits ? undefined : found;
  if (existing) console.log(`Following request ${existing.id} of ${plain(existing.by)}, which still stands.`);
  const request = existing ?? (await record(client, target, claim.metadata.uid, loss ? true : undefined));

  const events = aimed(options, `kubectl -n ${namespace} events --for cluster/${database.name} --watch`);
  const outcome = await follow(client, cluster, request.id, options);
  if (outcome === 'done') return 0;
  if (outcome === 'unfinished') {
    console.log(`The rebuild goes on. Follow it with: ${events}`);
    return 3;
  }
  const metadata = { namespace, name: target.name, uid: request.claim, annotations: annotationOf(request) };
  const isTakenBack = await unannotate(client, KINDS.claims, { metadata }, [ANNOTATIONS.request]);
  if (outcome === 'unanswered' && !isTakenBack) {
    console.log(
      `No Event tells of the request, but claim ${target.name} has changed or gone, so the rebuild may be under way. See: ${aimed(options, `pgwhy diagnose ${namespace}/${database.name}`)}`,
    );
    return 3;
  }
  if (outcome === 'unanswered')
    console.log(
      `No pgwhy picked the request up within ${formatDuration(options.pickup)}, so it was taken back. One must watch ${namespace} with remediation.mode set to request or auto. In suggest mode, ask the operator yourself: ${aimed(options, askOperator(namespace, pod, loss ? DISCARD : ''))}`,
    );
  return 1;
}

function annotationOf(request: Request): Record<string, string> {
  return { [ANNOTATIONS.request]: JSON.stringify(request) };
}

async function record(
  client: KubeClient,
  claim: Target,
  uid: string,
  discardsCommits: true | undefined,
): Promise<Request> {
  const [by, now] = [clip(await whoAmI(client), 300), client.now()];
  const id = randomBytes(8).toString('hex');
  const request = {
    id,
    claim: uid,
    by,
    at: timestamp(now),
    until: timestamp(now + PATIENCE),
    discardsCommits,
  };
  if (!(await annotate(client, claim, { uid }, annotationOf(request))))
    throw new UserError(`claim ${claim.name ?? ''} was replaced meanwhile; nothing was changed`);
  console.log(
    `Recorded request ${id} as ${plain(by)}. The running pgwhy checks again, and adds its cool-down and budgets.`,
  );
  return request;
}

async function findInstance(
  client: KubeClient,
  namespace: string,
  pod: string,
  config: Config,
): Promise<RebuildCandidate> {
  const { metadata } = await client
    .get({ resource: PODS, namespace, name: pod })
    .catch(async (error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      const meant = didYouMean({ namespace, name: pod }, await replicasIn(client, namespace));
      throw new UserError(`no pod named ${pod} in namespace ${namespace}${meant}`);
    });
  const name = metadata?.labels?.['cnpg.io/cluster'];
  const inspection = name ? await inspect(client, { namespace, name }, config) : undefined;
  const candidate =
    inspection &&
    candidatesIn(contextOf(inspection.snapshot, config)).find(({ instance }) => instance.name === pod);
  if (!candidate) throw new UserError(`${pod} is not an instance of a CloudNativePG cluster`);
  return candidate;
}

/** It serves only to word an error, so a failure gives none. */
async function replicasIn(client: KubeClient, namespace: string): Promise<Named[]> {
  const found: Named[] = [];
  const target = {
    resource: PODS,
    namespace,
    query: { labelSelector: 'cnpg.io/podRole=instance,cnpg.io/instanceRole!=primary' },
  };
  await client
    .list(target, ({ metadata }) => found.push({ namespace, name: metadata?.name ?? '' }))
    .catch(() => undefined);
  return found;
}

async function confirm(pod: string): Promise<boolean> {
  if (!process.stdin.isTTY)
    throw new UserError('there is no terminal to ask on; pass --yes to go on without asking');
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const answer = await terminal.question(`Type ${pod} to go on: `).catch(() => '');
  terminal.close();
  return answer.trim() === pod;
}
