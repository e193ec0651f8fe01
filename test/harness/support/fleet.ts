// Diagnosed databases, with only the fields that the command's output reads.
import { reportAsMarkdown } from '../../../cli/output/markdown.ts';

export const unpainted = (_, text) => text;
export const finding = (cause, severity = 'warning', text = `It shows ${cause}.`) => ({
  cause,
  severity,
  object: { kind: 'Pod', name: 'pg-1' },
  summary: text,
  evidence: [{ source: text, text }],
  fix: [{ text, command: text }],
});
export const database = (name, health, ...findings) => ({
  namespace: 'db',
  name,
  health,
  summary: findings.find(({ severity }) => severity !== 'info')?.summary ?? `${name} is ${health}.`,
  findings,
  conditions: [],
});
export const asMarkdown = (clusters, isFleet = true) =>
  reportAsMarkdown({ clusters, observedAt: '2026-11-02T10:00:00Z' }, isFleet);
