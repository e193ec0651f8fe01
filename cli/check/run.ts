// One check of one cluster, or of files. The command and the MCP server both call this.
import { adaptersIn, check, type Chosen } from '../../shared/core/check.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { Inventory } from '../../shared/core/risks/inventory.ts';
import { NODES, PODS } from '../../shared/core/risks/objects.ts';
import type { CheckedDatabase, CheckReport } from '../../shared/core/risks/risk.ts';
import { plain } from '../../shared/core/text/plain.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { didYouMean } from '../candidates.ts';
import { readManifests, type Manifests } from '../dump/manifests.ts';
import type { CommonOptions } from '../options.ts';
import { aimed } from '../output/commands.ts';
import { matcherOf } from '../selector.ts';
import { addGiven } from './given.ts';

export interface CheckRequest extends CommonOptions {
  name?: string;
  /** Paths, or - for standard input. */
  filename?: string[];
  /** Manifests as text, in place of files or besides them. */
  manifests?: string;
  /** Predict refusals from the cluster. Without files, the cluster is read in any case. */
  live?: boolean;
  /** With `live`, also ask the API server in dry runs. Otherwise nothing but reads is sent. */
  dryRuns?: boolean;
  drain?: string;
}

export interface Checked {
  report: CheckReport;
  /** For standard error: what is odd about the input, or that it has no database. */
  notes: string[];
  /** How many live databases were too malformed to check. */
  unjudged: number;
  isOffline: boolean;
  /** The text of each file, in which to find a risk's line. */
  texts: Map<string, string>;
}

/** The database or the node that was named is not there. Another context may have it. */
export class NotFound extends UserError {}

export async function readInput(
  { filename, manifests }: CheckRequest,
  config?: Config,
): Promise<Manifests | undefined> {
  if (filename === undefined && manifests === undefined) return undefined;
  const groups = adaptersIn(config?.operators).map(({ kind }) => kind.group);
  return readManifests(filename ?? [], manifests, groups);
}

/** With no `config`, every operator is on, with its usual labels. `read` is the request's input, if the caller has read it. */
export async function checkDatabases(
  request: CheckRequest,
  config?: Config,
  read?: Manifests,
): Promise<Checked> {
  const operators = config?.operators;
  const { name, drain, live: predicts } = request;
  const input = read ?? (await readInput(request, config));
  if (drain !== undefined && input && predicts)
    throw new UserError('--drain looks at the cluster or at a dump: leave out -f or --live');
  const matches = matcherOf(request.selector);
  const adapters = adaptersIn(operators);
  const cluster = !input || predicts ? (await import('./live.ts')).connect(request) : undefined;
  try {
    const problems = new Set(input?.problems);
    const inventory = new Inventory(cluster?.inventory);
    const usual = request.namespace ?? cluster?.namespace ?? 'default';
    // A drain concerns every namespace, and so does an input.
    const scope = request.allNamespaces
      ? undefined
      : (input ?? (name ? undefined : drain))
        ? request.namespace
        : usual;
    const isWanted = ({ resource: { metadata } }: Chosen): boolean =>
      (name ?? metadata.name) === metadata.name &&
      (scope ?? metadata.namespace) === metadata.namespace &&
      matches(metadata.labels);

    const given = input && addGiven(inventory, input, adapters, usual, problems);
    const known = given ?? (await cluster?.databases(adapters, scope, problems)) ?? [];
    const chosen = known.filter(isWanted);
    const where = input
      ? `${scope ? `of namespace ${scope} ` : ''}in the input`
      : scope
        ? `in namespace ${scope}`
        : 'in any namespace';
    const labelled = request.selector ? ` has the labels ${request.selector}` : '';
    const unjudged = cluster?.malformed(scope, name) ?? 0;
    if (name && chosen.length + unjudged === 0) {
      const names = known.map(({ resource: { metadata } }) => ({
        name: metadata.name,
        namespace: metadata.namespace ?? usual,
      }));
      throw new NotFound(
        `no database named ${name} ${where}${labelled}${didYouMean({ namespace: scope, name }, names)}`,
      );
    }
    await cluster?.surroundings(
      chosen,
      predicts === true || drain !== undefined,
      drain !== undefined,
      problems,
    );
    if (drain !== undefined) requireNode(drain, inventory);

    const now = cluster?.now() ?? input?.newestTime() ?? Date.now();
    const runner = request.dryRuns ? cluster?.runner : undefined;
    const clusters = await check(chosen, inventory, { operators, now, predicts, runner, drain }, problems);
    if (clusters.length + unjudged === 0)
      problems.add(
        `no database ${drain && chosen.length > 0 ? `has an instance on node ${plain(drain)}` : where + labelled}`,
      );
    return {
      report: { apiVersion: 'pgwhy/v1', clusters: clusters.map((each) => withFlags(request, each)) },
      notes: [...problems],
      unjudged,
      isOffline: !cluster,
      texts: input?.texts ?? new Map<string, string>(),
    };
  } finally {
    cluster?.close();
  }
}

/** A misspelt node must not pass for one that is safe to drain. */
function requireNode(node: string, inventory: Inventory): void {
  const isNamed =
    inventory.named(NODES, node).length > 0 || inventory.all(PODS).some(({ spec }) => spec.nodeName === node);
  if (isNamed) return;
  const gap = inventory.live && inventory.gap(NODES);
  if (gap) throw new UserError(`no pod is on node ${plain(node)}, and whether it exists is unknown: ${gap}`);
  throw new NotFound(`there is no node ${plain(node)}${inventory.live ? '' : ' in the input'}`);
}

function withFlags(options: CommonOptions, cluster: CheckedDatabase): CheckedDatabase {
  if (!options.kubeconfig && !options.context) return cluster;
  const risks = cluster.risks.map((risk) => ({
    ...risk,
    fix: risk.fix.map((fix) => (fix.command ? { ...fix, command: aimed(options, fix.command) } : fix)),
  }));
  return { ...cluster, risks };
}
