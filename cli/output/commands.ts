import type { CommonOptions } from '../options.ts';
import type { ClusterReport } from '../report.ts';

/** A pasted fix must reach the cluster that was diagnosed, not the reader's current one. */
export function aimed(options: CommonOptions, command: string): string {
  return command.replace(
    /(?<=^|&& |\| |\$\(|; do )(?:kubectl|pgwhy(?: rebuild \S+)?) /g,
    (program) => program + kubectlFlags(options),
  );
}

export function withKubectlFlags(options: CommonOptions, report: ClusterReport): ClusterReport {
  const findings = report.findings.map((finding) => ({
    ...finding,
    fix: finding.fix.map((fix) => (fix.command ? { ...fix, command: aimed(options, fix.command) } : fix)),
  }));
  return { ...report, findings };
}

function kubectlFlags({ kubeconfig, context }: CommonOptions): string {
  const quoted = (value: string): string =>
    /^[\w@:/.-]+$/.test(value) ? value : `'${value.replaceAll("'", `'\\''`)}'`;
  return `${kubeconfig ? `--kubeconfig ${quoted(kubeconfig)} ` : ''}${context ? `--context ${quoted(context)} ` : ''}`;
}
