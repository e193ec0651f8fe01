import { pathOf } from '../../shared/core/model/names.ts';
import { timestamp } from '../../shared/core/text/time.ts';
import type { CommonOptions } from '../options.ts';
import type { ClusterReport } from '../report.ts';

export type Looking = CommonOptions & { filename?: string[] };

/** A pasted fix must reach the cluster that was diagnosed, not the reader's current one. */
export function aimed(options: CommonOptions, command: string): string {
  return command.replace(
    /(?<=^|&& |\| |\$\(|; (?:do |then )?|\b(?:until|while|if) )(?:kubectl|pgwhy(?: rebuild \S+)?) /g,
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

/** The command that shows one of a fleet in full, from the same cluster or the same files. */
export function diagnoseAlone(options: Looking & { at?: number }, cluster: ClusterReport): string {
  const command = `diagnose ${pathOf(cluster)}`;
  const aim = { ...options, context: cluster.context ?? options.context };
  return onSameInput(aim, command, options.at === undefined ? [] : [`--at ${timestamp(options.at)}`]);
}

export function onSameInput(options: Looking, command: string, more: string[] = []): string {
  const flags = [
    ...(options.filename ?? []).map((path) => `-f ${quoted(path)}`),
    ...more,
    ...(options.config ? [`--config ${quoted(options.config)}`] : []),
  ];
  return [aimed(options, `pgwhy ${command}`), ...flags].join(' ');
}

function quoted(value: string): string {
  return /^[\w@:/.-]+$/.test(value) ? value : `'${value.replaceAll("'", `'\\''`)}'`;
}

function kubectlFlags({ kubeconfig, context }: CommonOptions): string {
  return `${kubeconfig ? `--kubeconfig ${quoted(kubeconfig)} ` : ''}${context ? `--context ${quoted(context)} ` : ''}`;
}
