// Reads each file that `-f` names by what it holds. What only a dump needs is loaded when one is met.
import { decode, isGarbled, NOT_UTF8 } from '../../shared/platform/config/files.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import type { Snapshot } from '../../shared/core/model/snapshot.ts';
import { contentOf, LOG_FILE, OBJECT_FILE } from './content.ts';
import { parseObjects } from './documents.ts';
import { filesAt, whole, type SavedFile } from './files.ts';
import { Budget, LIMITS } from './limits.ts';
import { Malformed } from './malformed.ts';

export interface SavedObject {
  source: string;
  object: RawObject;
}

/** `texts` gains the text of each file that may hold objects. */
export async function readFiles(
  paths: string[],
  given: SavedFile[] = [],
  texts?: Map<string, string>,
): Promise<Reader> {
  const reader = new Reader(texts);
  for (const path of new Set(paths)) {
    for (const file of await filesAt(path, reader.budget)) await reader.read(file, 0);
  }
  for (const file of given) await reader.read(file, 0);
  return reader;
}

class Reader {
  readonly budget = new Budget();
  readonly objects: SavedObject[] = [];
  readonly logs: SavedFile[] = [];
  readonly replies: SavedFile[] = [];
  readonly snapshots: { source: string; snapshot: Snapshot }[] = [];
  readonly problems: string[] = [];
  /** Errors in files that seem unrelated. The first is reported if no file holds any objects. */
  readonly passedOver: { file: string; error: UserError }[] = [];

  constructor(private readonly texts?: Map<string, string>) {}

  async read(file: SavedFile, depth: number): Promise<void> {
    const content = await contentOf(file);
    if (content.is === 'reply') this.replies.push(file);
    else if (content.is === 'snapshot')
      this.snapshots.push({
        source: file.name,
        snapshot: await (await import('./snapshot.ts')).savedSnapshot(file),
      });
    else if (content.is === 'useless') this.#refuse(file, content.why, !file.isNamed && !isLostPart(file));
    else if (content.is === 'unreadable') this.#refuseUnreadable(file, content.why);
    else if (content.is === 'log') this.logs.push(file);
    else if (content.is === 'objects') await this.#readObjects(file);
    else await this.#unpack(file, content.is, depth);
  }

  async #unpack(file: SavedFile, format: 'zip' | 'gzip', depth: number): Promise<void> {
    const { gunzipped, unzipped } = await import('./archives.ts');
    let files: SavedFile[] = [];
    try {
      if (depth >= LIMITS.archiveDepth)
        throw new UserError(`${file.name} is an archive nested more than ${LIMITS.archiveDepth} deep`);
      files = await (format === 'zip' ? unzipped : gunzipped)(file, this.budget);
    } catch (error) {
      const isOurs = file.isNamed || format === 'gzip' || (await file.slice(0, 512)).includes('report_');
      if (isOurs || !(error instanceof UserError)) throw error;
      this.passedOver.push({ file: file.name, error });
    }
    for (const inner of files) await this.read(inner, depth + 1);
  }

  async #readObjects(file: SavedFile): Promise<void> {
    const bytes = await whole(file);
    this.budget.spend('objectBytes', bytes.length, file.name);
    const text = decode(bytes);
    this.texts?.set(file.name, text);
    // A log can quote a manifest.
    const mayBeLog = LOG_FILE.test(file.name);
    if (mayBeLog) this.logs.push(file);
    let objects: RawObject[] = [];
    let problem: string | undefined;
    try {
      objects = parseObjects(text, file.name);
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      problem = error.message;
    }
    // A file without objects is harmless in any encoding.
    if ((problem || objects.length > 0) && isGarbled(text, bytes)) problem = NOT_UTF8;
    if (problem) {
      const isOurs = (file.isNamed && !mayBeLog) || isLostPart(file) || seemsSaved(text);
      this.#refuse(file, problem, !isOurs && objects.length === 0);
    } else for (const object of objects) this.objects.push({ source: file.name, object });
  }

  /** Only its name tells what the file holds. Skipped objects would pass for deleted; a log can be done without. */
  #refuseUnreadable(file: SavedFile, why: string): void {
    this.#refuse(file, why, !file.isNamed && !OBJECT_FILE.test(file.name));
    if (LOG_FILE.test(file.name)) this.problems.push(`${file.name} was skipped: it ${why}`);
  }

  #refuse({ name }: SavedFile, why: string, isUnrelated: boolean): void {
    const error = new UserError(`${name} ${why}`);
    if (!isUnrelated) throw error;
    this.passedOver.push({ file: name, error });
  }
}

/** A manifest of `kubectl cnpg report`. It must be readable, even if nothing in it looks like an object. */
function isLostPart({ name }: SavedFile): boolean {
  return /report_cluster_[^/\\]*[/\\]manifests[/\\](?:cluster(?:-\w+)?|events)\.(?:yaml|json)$/.test(name);
}

/** Whether the text looks like kubectl's output, and not like a Helm template or another program's settings. */
function seemsSaved(text: string): boolean {
  return (
    /\b(?:resourceVersion|creationTimestamp)"?:/.test(text) ||
    (/\bapiVersion"?:/.test(text) && !text.includes('{{'))
  );
}
