// What a file holds, judged by its first bytes and only then by its name, which is often arbitrary.
import { decode, NOT_UTF8 } from '../../shared/platform/config/files.ts';
import type { ReplyKind } from '../../shared/core/scrapes/target.ts';
import { partsOf, type SavedFile } from './files.ts';

export type Content =
  | { is: 'objects' | 'log' | 'reply' | 'snapshot' | 'zip' | 'gzip' }
  /** `why` completes a sentence about the file. */
  | { is: 'useless' | 'unreadable'; why: string };

export const SNAPSHOT_KIND = 'PgwhySnapshot';
const HEAD_BYTES = 4096;
export const NO_OBJECTS = 'holds no Kubernetes objects';
const SAVE_INSTEAD = 'which leaves too much out; save kubectl get -o yaml';

const OBJECTS =
  /^(?:- | {1,8})?(?:apiVersion|kind|items|metadata):\s|^[[ \t]*\{\s*"(?:apiVersion|kind|items|metadata)"\s*:/m;
/** A folder of manifests may be named `status` too. */
const SAVED_OBJECTS = /^\s*\{\s*"(?:apiVersion|kind|items)"(?![^]{0,80}"Status")/;
const LOG_RECORD = /^(?:\S+ )?\[?\s{0,8}\{\s{0,8}"(?:level|severity|ts)":|^"?=+ Begin\w* of Previous Log/m;
export const OBJECT_FILE = /\.(?:ya?ml|json)$/i;
export const LOG_FILE = /\.(?:jsonl|ndjson|logs?|txt|out)$/i;

const lookAlikes: [RegExp, string][] = [
  [/^Cluster Summary\b/m, `is the output of kubectl cnpg status, ${SAVE_INSTEAD}`],
  [
    /^Name:[ \t]+\S+[ \t]*\n(?:Namespace|Labels|Roles):/m,
    `is the output of kubectl describe, ${SAVE_INSTEAD}`,
  ],
  [/^(?:NAMESPACE|NAME|LAST SEEN)(?: {2,}|\t)[A-Z]{3}/m, `is a table printed by kubectl, ${SAVE_INSTEAD}`],
];

/** Windows adds `.txt` to a name that has another extension. */
export const bare = (name: string): string => name.replace(/(?<=\.(?:prom|json|error))\.txt$/i, '');

export function replyKindOf({ name }: SavedFile): ReplyKind | undefined {
  const path = partsOf(bare(name)).slice(-2).join('/').toLowerCase();
  if (/\.prom$|^metrics\/.*\.(?:txt|error)$/.test(path)) return 'metrics';
  return /^status\/.*\.(?:json|error)$/.test(path) ? 'status' : undefined;
}

export async function contentOf(file: SavedFile): Promise<Content> {
  const bytes = await file.slice(0, HEAD_BYTES);
  const binary = binaryContent(bytes, file);
  if (binary) return binary;

  const head = decode(bytes).replaceAll('\u00A0', ' ');
  if (head.includes(`"${SNAPSHOT_KIND}"`) && /^\s*\{/.test(head)) return { is: 'snapshot' };
  if (replyKindOf(file) && !SAVED_OBJECTS.test(head)) return { is: 'reply' };
  if (!head.trim() && file.size <= HEAD_BYTES)
    return LOG_FILE.test(file.name) ? { is: 'log' } : { is: 'useless', why: 'is empty' };
  if (LOG_RECORD.test(head)) return { is: 'log' };
  if (head.includes('\0')) return { is: 'unreadable', why: NOT_UTF8 };
  const why = lookAlikes.find(([pattern]) => pattern.test(head))?.[1];
  // What kubectl describe prints can quote a manifest, and a ticket can hold a table above its YAML.
  if (why && !/^```/m.test(head)) return { is: 'useless', why };
  if (OBJECTS.test(head) || OBJECT_FILE.test(file.name)) return { is: 'objects' };
  if (LOG_FILE.test(file.name)) return { is: 'log' };
  return file.isNamed ? { is: 'objects' } : { is: 'useless', why: NO_OBJECTS };
}

function binaryContent(bytes: Buffer, { name, isNamed }: SavedFile): Content | undefined {
  const start = bytes.toString('latin1', 0, 512);
  const other: Content = {
    is: 'useless',
    why: 'is an archive of another kind than zip; unpack it and pass the folder',
  };
  // Office documents and jars are zips too.
  if (start.startsWith('PK\x03\x04') || start.startsWith('PK\x05\x06'))
    return isNamed || /\.zip$/i.test(name) ? { is: 'zip' } : other;
  if (start.startsWith('\x1f\x8b')) {
    const inner = name.replace(/\.gz$/i, '');
    return isNamed || OBJECT_FILE.test(inner) || LOG_FILE.test(inner) ? { is: 'gzip' } : other;
  }
  const signatures = ['7z\xbc\xaf', 'Rar!', '\xfd7zXZ', '\x28\xb5\x2f\xfd', 'BZh'];
  return start.startsWith('ustar', 257) || signatures.some((signature) => start.startsWith(signature))
    ? other
    : undefined;
}
