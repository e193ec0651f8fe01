import * as z from 'zod';
import { pathOf } from '../../../shared/core/model/names.ts';
import { urgencyOf, type CheckedDatabase, type Risk } from '../../../shared/core/risks/risk.ts';
import { counted } from '../../../shared/core/text/plain.ts';
import { redact } from '../../../shared/core/text/redact.ts';
import { checkDatabases } from '../../check/run.ts';
import { caveats, tally } from '../../output/check-text.ts';
import { ARGUMENTS, fitting, tool, untrusted } from '../tool.ts';

const EVIDENCE_LISTED = 3;
const NOTES_LISTED = 6;

function inFull([cluster, { id, level, summary, evidence, fix, accepted }]: [CheckedDatabase, Risk]): object {
  const head = { database: pathOf(cluster), id, level, summary: untrusted(summary) };
  if (accepted) return { ...head, accepted: untrusted(accepted.reason) };
  return {
    ...head,
    evidence: evidence.slice(0, EVIDENCE_LISTED).map(({ source, text }) => untrusted(`${source}: ${text}`)),
    fix: fix.map((step) => ({ ...step, text: redact(step.text, Infinity) })),
  };
}

export const check = tool({
  name: 'check',
  description:
    'Says what will go wrong with PostgreSQL databases on Kubernetes, worst first, each with the change that prevents it: ' +
    'no backup, no failover, settings that PostgreSQL refuses, and more. It checks live databases, or the manifests given. ' +
    'It makes no dry runs, so it cannot tell what an admission policy would refuse.',
  input: z.strictObject({
    name: ARGUMENTS.name,
    namespace: ARGUMENTS.namespace,
    allNamespaces: ARGUMENTS.allNamespaces,
    manifests: z
      .string()
      .max(2_000_000)
      .describe('Rendered YAML or JSON to check in place of the cluster')
      .optional(),
    live: z
      .boolean()
      .describe("Also predict refusals from the cluster's quotas, storage classes and nodes")
      .optional(),
    drain: z.string().max(253).describe('Say only what draining this node would do').optional(),
  }),
  async answer({ options, config }, name, { manifests, live, drain }) {
    const { report, notes } = await checkDatabases({ ...options, name, manifests, live, drain }, config);
    const found = report.clusters
      .flatMap((cluster) => cluster.risks.map((risk): [CheckedDatabase, Risk] => [cluster, risk]))
      .sort(([, a], [, b]) => urgencyOf(a) - urgencyOf(b));
    const { shown, omitted } = fitting(found, inFull);
    const remarks = [...notes, ...caveats(report.clusters)];
    return {
      overview: `${counted(report.clusters.length, 'database')}: ${tally(report.clusters)}`,
      risks: shown,
      omitted,
      notes: remarks.slice(0, NOTES_LISTED).map((text) => untrusted(text, 250)),
      omittedNotes: Math.max(0, remarks.length - NOTES_LISTED) || undefined,
    };
  },
});
