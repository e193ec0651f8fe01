// Writes all that a diagnosis read as a zip. Nothing goes in that has not been trimmed and redacted.
import { writeFile } from 'node:fs/promises';
import { strToU8, zipSync } from 'fflate';
import { UserError } from '../../shared/core/model/errors.ts';
import type { LogExcerpt } from '../../shared/core/model/snapshot.ts';
import type { EvidenceReader, Examination } from '../../shared/core/examine.ts';
import { operatorNamed } from '../../shared/core/operators/operators.ts';
import type { Fetch } from '../../shared/core/scrapes/survey.ts';
import type { ReplyFormat, ReplyKind } from '../../shared/core/scrapes/target.ts';
import { messageOf } from '../../shared/core/text/plain.ts';
import { redact } from '../../shared/core/text/redact.ts';
import { reportAsMarkdown } from '../output/markdown.ts';
import { examinationReport } from '../report.ts';
import { EXTENSIONS } from './replies.ts';
import { SNAPSHOT_KIND } from './content.ts';

interface Reply {
  pod: string;
  kind: ReplyKind;
  body: Promise<string | undefined>;
}

type File = [name: string, text: string];

export class Recorder {
  /** Reads as the given one does, and keeps the instances' replies. */
  readonly reader: EvidenceReader;
  readonly #replies: Reply[] = [];

  constructor(reader: EvidenceReader) {
    const { instances } = reader;
    const fetch: Fetch = (pod, kind, namespace) => {
      const body = instances?.fetch(pod, kind, namespace) ?? Promise.resolve(undefined);
      this.#replies.push({ pod: pod.name, kind, body });
      return body;
    };
    this.reader = { ...reader, instances: instances && { thresholds: instances.thresholds, fetch } };
  }

  async save(path: string, examinations: Examination[]): Promise<void> {
    const [examination, ...others] = examinations;
    if (!examination || others.length > 0)
      throw new UserError(`--save takes one database, and ${examinations.length} have that name; pass -n`);
    const { snapshot } = examination;
    const { formats = {} } = operatorNamed(snapshot.operator).scraping ?? {};
    const report = {
      apiVersion: 'pgwhy/v1' as const,
      observedAt: snapshot.observedAt,
      clusters: [examinationReport(examination)],
    };
    const files: File[] = [
      ['diagnosis.md', `${reportAsMarkdown(report, false)}\n`],
      [
        'snapshot.json',
        `${JSON.stringify({ apiVersion: 'pgwhy/v1', kind: SNAPSHOT_KIND, snapshot }, null, 2)}\n`,
      ],
      ...snapshot.logs.flatMap(logFile),
      ...(await Promise.all(this.#replies.map((reply) => replyFile(reply, formats[reply.kind])))).flat(),
    ];
    const zip = zipSync(Object.fromEntries(files.map(([name, text]) => [name, strToU8(text)])));
    await writeFile(path, zip).catch((error: unknown) => {
      throw new UserError(`cannot write ${path}: ${messageOf(error)}`);
    });
  }
}

/** For people. A replay takes the same lines from the snapshot. */
function logFile({ pod, container, lines, activity }: LogExcerpt): File[] {
  const kept = new Set([...(activity?.spells ?? []).map(({ text }) => text), ...lines]);
  return kept.size > 0 ? [[`logs/${pod}-${container}.log`, `${[...kept].join('\n')}\n`]] : [];
}

async function replyFile({ pod, kind, body }: Reply, format: ReplyFormat | undefined): Promise<File[]> {
  try {
    const text = await body;
    return text === undefined || !format ? [] : [[`${kind}/${pod}.${EXTENSIONS[kind]}`, format.redact(text)]];
  } catch (error) {
    return [[`${kind}/${pod}.error`, `${redact(messageOf(error), 300)}\n`]];
  }
}
