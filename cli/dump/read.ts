// Reads what `-f` names, and sorts it into objects and logs.
import { decode } from '../../shared/platform/config/files.ts';
import { UserError } from '../../shared/core/model/errors.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { contentOf, LOG_FILE } from './content.ts';
import { parseObjects } from './documents.ts';
import { filesAt, whole, type SavedFile } from './files.ts';
import { Budget, LIMITS } from './limits.ts';
import { indexLogs, type SavedLogs } from './log-index.ts';
import { Malformed } from './malformed.ts';

export interface Saved {
  objects: { source: string; object: RawObject }[];
  logs: SavedLogs;
}

export async function readSaved(paths: string[]): Promise<Saved> {
  const reader = new Reader();
  for (const path of new Set(paths)) {
    for (const file of await filesAt(path, reader.budget)) await reader.read(file, 0);
  }
  const { objects, logs, passedOver } = reader;
  if (objects.length === 0 && passedOver[0]) throw passedOver[0];
  return { objects, logs: indexLogs(logs, objects) };
}

class Reader {
  readonly budget = new Budget();
  readonly objects: Saved['objects'] = [];
  readonly logs: SavedFile[] = [];
  /** What was wrong with files that seemed unrelated. It matters only if there is nothing else. */
  readonly passedOver: UserError[] = [];

  async read(file: SavedFile, depth: number): Promise<void> {
    const content = await contentOf(file);
    if (content.is === 'useless') this.#refuse(file, content.why, !file.isNamed && !isLostPart(file));
    else if (content.is === 'log') this.logs.push(file);
    else if (content.is === 'objects') await this.#readObjects(file);
    else await this.#unpack(file, content.is, depth);
  }

  async #unpack(file: SavedFile, format: 'zip' | 'gzip', depth: number): Promise<void> {
    const { unzipped, gunzipped } = await import('./archives.ts');
    let files: SavedFile[] = [];
    try {
      if (depth >= LIMITS.archiveDepth)
        throw new UserError(`${file.name} is an archive nested more than ${LIMITS.archiveDepth} deep`);
      files = await (format === 'zip' ? unzipped : gunzipped)(file, this.budget);
    } catch (error) {
      const isOurs = file.isNamed || format === 'gzip' || (await file.slice(0, 512)).includes('report_');
      if (isOurs || !(error instanceof UserError)) throw error;
      this.passedOver.push(error);
    }
    for (const inner of files) await this.read(inner, depth + 1);
  }

  async #readObjects(file: SavedFile): Promise<void> {
    const bytes = await whole(file);
    this.budget.spend('objectBytes', bytes.length, file.name);
    const text = decode(bytes);
    // A log can quote a manifest.
    const mayBeLog = LOG_FILE.test(file.name);
    if (mayBeLog) this.logs.push(file);
    try {
      for (const object of await parseObjects(text, file.name))
        this.objects.push({ source: file.name, object });
    } catch (error) {
      if (!(error instanceof Malformed)) throw error;
      const isOurs = (file.isNamed && !mayBeLog) || isLostPart(file) || seemsSaved(text);
      this.#refuse(file, error.message, !isOurs);
    }
  }

  #refuse({ name }: SavedFile, why: string, isUnrelated: boolean): void {
    const error = new UserError(`${name} ${why}`);
    if (!isUnrelated) throw error;
    this.passedOver.push(error);
  }
}

/** A report's own files are never unrelated, however little is left of them. */
function isLostPart({ name }: SavedFile): boolean {
  return /report_cluster_[^/\\]*[/\\]manifests[/\\](?:cluster(?:-\w+)?|events)\.(?:yaml|json)$/.test(name);
}

/** Unlike a Helm template, or another program's settings. */
function seemsSaved(text: string): boolean {
  return (
    /\b(?:resourceVersion|creationTimestamp)"?:/.test(text) ||
    (/\bapiVersion"?:/.test(text) && !text.includes('{{'))
  );
}
