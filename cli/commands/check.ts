import { UserError } from '../../shared/core/model/errors.ts';
import { THE_DRAIN } from '../../shared/core/risks/drain.ts';
import { openRisks, type CheckReport, type Level } from '../../shared/core/risks/risk.ts';
import { optimizeCheaply, stopOptimizing } from '../../runtime/v8.ts';
import { checkContexts } from '../check/contexts.ts';
import { readInput, type Checked } from '../check/run.ts';
import { hasSeveralContexts } from '../contexts.ts';
import type { CommonOptions } from '../options.ts';
import { risksAsText } from '../output/check-text.ts';
import { painterFor } from '../output/colour.ts';
import { asYaml } from '../output/yaml.ts';

interface CheckOptions extends CommonOptions {
  filename?: string[];
  live?: boolean;
  drain?: string;
  failOn: Level;
  output: 'text' | 'json' | 'yaml' | 'markdown' | 'sarif';
}

export async function checkCommand(options: CheckOptions, name: string | undefined): Promise<number> {
  optimizeCheaply();
  const config =
    options.config === undefined
      ? undefined
      : await (await import('../../shared/platform/config/load.ts')).loadConfig(options.config);
  const request = { ...options, name, dryRuns: true };
  if (hasSeveralContexts(request) && request.filename && !request.live)
    throw new UserError('-f without --live reads no cluster, so it takes one --context at most');
  // Standard input can be read only once, for all contexts.
  const input = await readInput(request, config);
  if (input && !request.live) stopOptimizing();
  const checked = await checkContexts(request, config, input);
  const rendered = await render(checked, options);
  if (rendered) console.log(rendered);
  if (checked.notes.length > 0) console.error(`pgwhy: ${checked.notes.join('; ')}`);
  if (fails(checked.report, options.failOn)) return 1;
  const { clusters, unreadContexts } = checked.report;
  const isBlind = clusters.some(({ unchecked }) => unchecked.some(({ what }) => what === THE_DRAIN));
  return checked.unjudged > 0 || unreadContexts || isBlind ? 2 : 0;
}

function fails({ clusters }: CheckReport, level: Level): boolean {
  return clusters.some((cluster) => openRisks(cluster, level).length > 0);
}

async function render(
  { report, texts, isOffline }: Checked,
  { output, drain }: CheckOptions,
): Promise<string> {
  if (output === 'json') return JSON.stringify(report, null, 2);
  if (output === 'yaml') return asYaml(report);
  const footer =
    isOffline && !drain
      ? ["Refusals by the cluster's quotas, admission, storage and nodes are checked only with --live."]
      : [];
  if (output === 'text')
    return report.clusters.length > 0 ? risksAsText(report, footer, painterFor(process.stdout)) : '';
  const locate = (await import('../dump/lines.ts')).locator(texts);
  return output === 'sarif'
    ? JSON.stringify((await import('../output/sarif.ts')).risksAsSarif(report, locate), null, 2)
    : (await import('../output/check-markdown.ts')).risksAsMarkdown(report, footer, locate);
}
