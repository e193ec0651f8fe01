import * as z from 'zod';
import { examine } from '../../../shared/core/examine.ts';
import type { Finding } from '../../../shared/core/model/diagnosis.ts';
import { pathOf } from '../../../shared/core/model/names.ts';
import { UserError } from '../../../shared/core/model/errors.ts';
import { didYouMean } from '../../candidates.ts';
import { liveSource } from '../../live.ts';
import { aimed } from '../../output/commands.ts';
import { headline, worstFirst } from '../../output/fleet.ts';
import { examinationReport, type ClusterReport } from '../../report.ts';
import { ARGUMENTS, fitting, tool, untrusted, type Session } from '../tool.ts';

const EVIDENCE_LISTED = 4;
const PROBLEMS_LISTED = 5;

function inBrief(cluster: ClusterReport): object {
  const { operator, health, summary, findings } = cluster;
  return {
    database: pathOf(cluster),
    operator,
    health,
    cause: findings[0]?.cause,
    summary: untrusted(summary),
  };
}

function inFull(
  { cause, severity, object, since, summary, evidence, fix }: Finding,
  { options }: Session,
): object {
  return {
    cause,
    severity,
    object,
    since,
    summary: untrusted(summary),
    evidence: evidence
      .slice(0, EVIDENCE_LISTED)
      .map(({ source, text }) => untrusted(`${source}: ${text}`, 600)),
    // Half a fix can be worse than none, so no step is left out or cut.
    fix: fix.map((step) => ({ ...step, command: step.command && aimed(options, step.command) })),
  };
}

export const diagnose = tool({
  name: 'diagnose',
  description:
    'Says why a PostgreSQL database on Kubernetes is stuck or down, from a live look at the cluster. ' +
    'With a name: its root causes, the evidence and the steps of a fix. Without: a line for each database, worst first. ' +
    'Have a person approve any step whose risk is not "read".',
  input: z.strictObject({
    name: ARGUMENTS.name,
    namespace: ARGUMENTS.namespace,
    allNamespaces: ARGUMENTS.allNamespaces,
  }),
  async answer(session, name) {
    const { options, config } = session;
    const source = await liveSource(options, name, config);
    const snapshots = source.snapshots.filter(({ resource }) => !name || resource.metadata.name === name);
    if (name && snapshots.length === 0 && !source.unjudged) {
      const meant = didYouMean({ namespace: options.namespace, name }, (await source.known?.()) ?? []);
      throw new UserError(
        `no database named ${name} ${source.where ?? ''}${meant}; leave out the name to see what there is`,
      );
    }
    const examined = await Promise.all(snapshots.map((snapshot) => examine(snapshot, source.reader, config)));
    const clusters = examined.map(examinationReport).sort(worstFirst);

    const unread = [
      ...(source.problems ?? []),
      ...clusters.flatMap((cluster) =>
        (cluster.unread ?? []).map(({ source, reason }) => `${source}: ${reason}`),
      ),
    ];
    const common = {
      observedAt: source.observedAt,
      unjudged: source.unjudged || undefined,
      unread:
        unread.length > 0
          ? [...new Set(unread)].slice(0, PROBLEMS_LISTED).map((text) => untrusted(text, 200))
          : undefined,
    };
    const [only] = clusters;
    if (name && only && clusters.length === 1) {
      const { shown, omitted } = fitting(only.findings, (finding) => inFull(finding, session));
      const changes = only.changes
        ?.slice(0, EVIDENCE_LISTED)
        .map((change) => untrusted(JSON.stringify(change)));
      return { ...common, ...inBrief(only), findings: shown, omitted, changes };
    }
    const { shown, omitted } = fitting(clusters, inBrief);
    const overview = only ? headline(clusters) : `no database ${source.where ?? ''}`;
    return { ...common, overview, databases: shown, omitted };
  },
});
