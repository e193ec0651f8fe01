import { loadConfig } from '../../shared/platform/config/load.ts';
import { isFailing, pathOf } from '../../shared/core/model/diagnosis.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { examine } from '../../shared/core/examine.ts';
import { savedSource } from '../dump/source.ts';
import type { CommonOptions } from '../options.ts';
import { painterFor } from '../output/colour.ts';
import { withKubectlFlags } from '../output/commands.ts';
import { worstFirst } from '../output/fleet.ts';
import { reportAsMarkdown } from '../output/markdown.ts';
import { clusterAsText, fleetAsText } from '../output/text.ts';
import { asYaml } from '../output/yaml.ts';
import { examinationReport, type ClusterReport, type Report, type SnapshotSource } from '../report.ts';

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
  const source = options.filename
    ? await savedSource(options.filename, options.at, config)
    : await (await import('../live.ts')).liveSource(options, name, config);

  const snapshots = choose(source, options, name);
  const recorder = options.save ? new (await import('../dump/save.ts')).Recorder(source.reader) : undefined;
  const reader = recorder?.reader ?? source.reader;
  const examined = await Promise.all(snapshots.map((snapshot) => examine(snapshot, reader, config)));
  const reports = examined.map(examinationReport);
  const clusters = reports.map((report) => withKubectlFlags(options, report)).sort(worstFirst);
  const rendered = render(
    { apiVersion: 'pgwhy/v1', observedAt: source.observedAt, clusters },
    options.output,
    clusters.length > 1 || (options.allNamespaces === true && name === undefined),
  );
  if (rendered) console.log(rendered);
  if (options.save) await recorder?.save(options.save, examined);

  const unclear = snapshots.find((_, index) => isUnclear(reports[index]));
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
    ...unseenIn(clusters),
    ...(clusters.length === 0 && !source.unjudged ? [`no database ${source.where ?? ''}`] : []),
    ...(collect ? [`collect the rest with: ${collect}`] : []),
  ];
  if (notes.length > 0) console.error(`pgwhy: ${notes.join('; ')}`);
  if (clusters.some(({ health }) => isFailing(health))) return 1;
  return clusters.some(({ health }) => health === 'Unknown') || source.unjudged ? 2 : 0;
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

function choose(source: SnapshotSource, options: DiagnoseOptions, name: string | undefined): Snapshot[] {
  const namespace = options.allNamespaces ? undefined : options.namespace;
  const chosen = source.snapshots.filter(
    ({ resource: { metadata } }) =>
      (name ?? metadata.name) === metadata.name && (namespace ?? metadata.namespace) === metadata.namespace,
  );
  if (chosen.length > 0 || source.unjudged || !(name ?? options.filename)) return chosen;
  const where = source.where ?? `${namespace ? `of namespace ${namespace} ` : ''}in the input`;
  throw new UserError(`no database ${name ? `named ${name} ` : ''}${where}`);
}

function render(report: Report, format: DiagnoseOptions['output'], isFleet: boolean): string {
  if (format === 'json') return JSON.stringify(report, null, 2);
  if (format === 'yaml') return asYaml(report);
  const [first] = report.clusters;
  if (!first) return '';
  if (format === 'markdown') return reportAsMarkdown(report, isFleet);
  const paint = painterFor(process.stdout);
  return isFleet ? fleetAsText(report.clusters, paint, process.stdout.columns) : clusterAsText(first, paint);
}
