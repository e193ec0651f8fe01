// The risks in SARIF 2.1.0, which code scanning shows beside the lines of a pull request.
import { isAbsolute, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import manifest from '../../package.json' with { type: 'json' };
import {
  fieldName,
  RISKS,
  type CheckedDatabase,
  type CheckReport,
  type Level,
  type Risk,
} from '../../shared/core/risks/risk.ts';
import { plain } from '../../shared/core/text/plain.ts';
import { titleOf } from '../candidates.ts';
import { describeUnread } from '../contexts.ts';
import type { Locate } from '../dump/lines.ts';
import { caveats } from './check-text.ts';

const LEVELS: Record<Level, string> = { high: 'error', medium: 'warning', low: 'note' };

export function risksAsSarif({ clusters, unreadContexts = [] }: CheckReport, locate: Locate): object {
  const ids = Object.keys(RISKS);
  const rules = Object.entries(RISKS).map(([id, text]) => ({ id, shortDescription: { text } }));
  const result = (
    cluster: CheckedDatabase,
    { id, level, summary, fix, location, accepted }: Risk,
  ): object => {
    const at = locate(cluster.namespace, location);
    const object = [cluster.context ?? [], cluster.namespace, location.kind, location.name].flat().join('/');
    const steps = fix.flatMap(({ text, command }) => [text, command ?? []].flat());
    return {
      ruleId: id,
      ruleIndex: ids.indexOf(id),
      level: LEVELS[level],
      message: message([`${titleOf(cluster)}: ${summary}`, ...steps].join(' ')),
      locations: [
        {
          ...(at && {
            physicalLocation: { artifactLocation: { uri: uriOf(at.file) }, region: { startLine: at.line } },
          }),
          logicalLocations: [{ name: location.name, fullyQualifiedName: object, kind: 'resource' }],
        },
      ],
      // An alert stays the same one when lines move.
      partialFingerprints: { 'pgwhy/v1': `${id} ${object} ${fieldName(location.path)}` },
      ...(accepted && {
        suppressions: [{ kind: 'inSource', justification: accepted.reason }],
      }),
    };
  };
  const notifications = [
    ...unreadContexts.map((unread) => ({ level: 'error', message: message(describeUnread(unread)) })),
    ...caveats(clusters).map((line) => ({ level: 'note', message: message(line) })),
  ];
  return {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [
      {
        tool: { driver: { name: 'pgwhy', version: manifest.version, rules } },
        invocations: [
          { executionSuccessful: unreadContexts.length === 0, toolExecutionNotifications: notifications },
        ],
        results: clusters.flatMap((cluster) => cluster.risks.map((risk) => result(cluster, risk))),
      },
    ],
  };
}

/** In a message, `[text](target)` would be a link. */
function message(text: string): { text: string } {
  return { text: plain(text).replaceAll('](', '] (') };
}

/** Relative to the working directory, which in CI is the repository. */
function uriOf(file: string): string {
  const path = relative('.', file);
  return path.startsWith('..') || isAbsolute(path)
    ? pathToFileURL(file).href
    : path.split(sep).map(encodeURIComponent).join('/');
}
