import { loadConfig } from '../../shared/platform/config/load.ts';
import type { Config } from '../../shared/platform/config/schema.ts';
import { isFailing } from '../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../shared/core/model/names.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import { examine } from '../../shared/core/examine.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { instant, timestamp } from '../../shared/core/text/time.ts';
import { choose, noneIn, requireFound, requireOne, type Chosen } from '../choose.ts';
import { describeUnread, hasSeveralContexts, inEachContext, type Answer } from '../contexts.ts';
import { savedSource } from '../dump/source.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { aimed, diagnoseAlone, withKubectlFlags } from '../output/commands.ts';
import { worstFirst } from '../output/fleet.ts';
import { reportAsMarkdown } from '../output/markdown.ts';
import { clusterAsText, fleetAsText } from '../output/text.ts';
import { asYaml } from '../output/yaml.ts';
import { examinationReport, type ClusterReport, type Report } from '../report.ts';

interface DiagnoseOptions extends CommonOptions {
  filename?: string[];
  at?: number;
  save?: string;
  output: 'text' | 'json' | 'yaml' | 'markdown';
}

const UNSEEN_LISTED = 3;

export async function diagnoseCommand(options: DiagnoseOptions, name: string | undefined): Promise<number> {
  const config = await loadConfig(options.config);
  if (options.at !== undefined && !options.filename)
    throw new UserError('--at works only with -f: a live look is always at the present');
  if (options.save && !name) throw new UserError('--save needs the name of one database');
  if (options.save && !/\.zip$/i.test(options.save))
    throw new UserError('--save needs a file name that ends in .zip');
  if (options.filename && hasSeveralContexts(options))
    throw new UserError(
      '-f reads no cluster, so it takes one --context at most, for the commands that it prints',
    );

  const { answers, unreadContexts } = await inEachContext(options, async (own) => {
    const source = own.filename
      ? await savedSource(own.filename, own.at, config)
      : await (await import('../live.ts')).liveSource(own, name, config);
    return { source, snapshots: choose(source, own, name) };
  });
  if (name ?? options.filename) await requireFound(answers, options, name, unreadContexts);
  if (options.save) requireOne(answers, '--save');

  const looks = await Promise.all(answers.map((answer) => look(answer, name, config)));
  const clusters = looks.flatMap((each) => each.clusters).sort(worstFirst);
  const observedAt = answers[0]?.source.observedAt ?? timestamp(Date.now());
  const isFleet = clusters.length > 1 || (options.allNamespaces === true && name === undefined);
  const rendered = render(
    { apiVersion: 'pgwhy/v1', observedAt, clusters, ...(unreadContexts.length > 0 && { unreadContexts }) },
    options,
    isFleet,
  );
  if (rendered) console.log(rendered);
  // After the diagnosis, which must not wait for more reads.
  if (options.output === 'text' && rendered) {
    const line = await (await import('../check/mention.ts')).mention(answers, config);
    if (line) console.log(`\n${line}`);
  }
  for (const { save } of looks) await save();

  for (const { notes } of looks) if (notes) console.error(`pgwhy: ${notes}`);
  for (const unread of unreadContexts) console.error(`pgwhy: ${describeUnread(unread)}`);
  if (clusters.some(({ health }) => isFailing(health))) return 1;
  const isIncomplete = unreadContexts.length > 0 || answers.some(({ source }) => source.unjudged);
  return isIncomplete || clusters.some(({ health }) => health === 'Unknown') ? 2 : 0;
}

/** At the databases of one context, or of the saved input. */
async function look(
  { source, snapshots, options, context }: Answer<DiagnoseOptions, Chosen>,
  name: string | undefined,
  config: Config,
): Promise<{ clusters: ClusterReport[]; notes: string; save: () => Promise<void> }> {
  const path = snapshots.length > 0 ? options.save : undefined;
  const recorder = path ? new (await import('../dump/save.ts')).Recorder(source.reader) : undefined;
  const reader = recorder?.reader ?? source.reader;
  const examined = await Promise.all(snapshots.map((snapshot) => examine(snapshot, reader, config)));
  const clusters = examined.map((each) => ({
    ...(context && { context }),
    ...withKubectlFlags(options, examinationReport(each)),
  }));

  const unclear = snapshots.find((_, index) => isUnclear(clusters[index]));
  const collect = unclear && source.collect?.(unclear);
  // In a dump of something stuck, the newest time is when it got stuck, so no grace period seems to have passed.
  const pendingCauses =
    options.filename && options.at === undefined && !source.isDated
      ? [...new Set(examined.flatMap(({ diagnosis }) => diagnosis.pending))]
      : [];
  const notes = [
    ...(pendingCauses.length > 0
      ? [
          `at ${source.observedAt}, the newest time in the input, it is too early to report ${pendingCauses.join(' or ')}; pass --at with the time that it was saved`,
        ]
      : []),
    ...new Set(source.problems),
    ...snapshots.flatMap(({ resource: { metadata, unreadFields = [] } }) =>
      unreadFields.map(({ path, reason }) => `${path} of ${pathOf(metadata)} could not be read (${reason})`),
    ),
    ...unseenIn(clusters.toSorted(worstFirst)),
    ...(clusters.length === 0 && !source.unjudged ? [noneIn(source, options, name)] : []),
    ...(collect ? [`collect the rest with: ${aimed(options, collect)}`] : []),
  ].join('; ');
  return {
    clusters,
    notes: notes && context ? `context ${plain(context)}: ${notes}` : notes,
    save: async () => (path ? recorder?.save(path, examined) : undefined),
  };
}

/** One missing grant or closed port is the same news for a whole fleet. */
function unseenIn(clusters: ClusterReport[]): string[] {
  const gaps = clusters.flatMap((cluster) => (cluster.unread ?? []).map((gap) => ({ ...gap, cluster })));
  const distinct = gaps.filter(
    ({ reason }, index) => gaps.findIndex((each) => each.reason === reason) === index,
  );
  const listed = distinct
    .slice(0, UNSEEN_LISTED)
    .map(({ source, reason, cluster }) => `${source} of ${pathOf(cluster)} could not be read (${reason})`);
  const more = gaps.length - listed.length;
  return [...listed, ...(more > 0 ? [`nor could ${more} more, which -o json lists`] : [])];
}

function isUnclear(report: ClusterReport | undefined): boolean {
  const cause = report?.findings[0]?.cause ?? '';
  return (
    report?.health === 'Unknown' || /^(?:InstancesNotReady|ProvisioningStalled|OperatorError)$/.test(cause)
  );
}

function render(report: Report, options: DiagnoseOptions, isFleet: boolean): string {
  if (options.output === 'json') return JSON.stringify(report, null, 2);
  if (options.output === 'yaml') return asYaml(report);
  const [first] = report.clusters;
  const commandFor = (cluster: ClusterReport): string => diagnoseAlone(options, cluster);
  if (options.output === 'markdown')
    return (first ?? report.unreadContexts) ? reportAsMarkdown(report, isFleet, commandFor) : '';
  if (!first) return '';
  const [paint, now] = [painterFor(process.stdout), instant(report.observedAt)];
  return isFleet
    ? fleetAsText(report.clusters, paint, process.stdout.columns, { now, commandFor })
    : clusterAsText(first, paint, now);
}
