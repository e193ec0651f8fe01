// An instance's saved metrics and status: `metrics/POD.prom` and `status/POD.json`, or `POD.error` for a failed read.
import { decode } from '../../shared/platform/config/files.ts';
import type { RawObject } from '../../shared/core/model/objects.ts';
import { tryJson } from '../../shared/core/text/json.ts';
import type { Fetch } from '../../shared/core/scrapes/survey.ts';
import type { ReplyKind } from '../../shared/core/scrapes/target.ts';
import { bare, replyKindOf } from './content.ts';
import { whole, type SavedFile } from './files.ts';
import { inMiB, LIMITS } from './limits.ts';
import { filesOf, indexLogs, NOT_THERE, type SavedLogs } from './log-index.ts';

/** They are matched to pods as logs are. */
export type SavedReplies = Record<ReplyKind, SavedLogs>;

export const EXTENSIONS = { metrics: 'prom', status: 'json' };

export function indexReplies(
  files: SavedFile[],
  objects: { source: string; object: RawObject }[],
): SavedReplies {
  const index = (kind: ReplyKind): SavedLogs => {
    const own = files
      .filter((file) => replyKindOf(file) === kind)
      .map((file) => ({ ...file, name: bare(file.name) }));
    return indexLogs(own, own.length > 0 ? objects : []);
  };
  return { metrics: index('metrics'), status: index('status') };
}

export function savedReply(replies: SavedReplies): Fetch {
  return async ({ name }, kind, namespace) => {
    const found = filesOf(replies[kind], { pod: name }, namespace);
    if (found === NOT_THERE) return undefined;
    if (typeof found === 'string') throw new Error(found);
    const [file] = found;
    if (!file) return undefined;
    if (file.size > LIMITS.replyBytes)
      throw new Error(`${file.name} is larger than ${inMiB(LIMITS.replyBytes)}`);
    const text = decode(await whole(file));
    if (!text.trim()) throw new Error(`${file.name} is empty`);
    // The API server's refusal is JSON too, and `kubectl get --raw` prints it like a reply.
    const { kind: objectKind, message } = (tryJson(text.replace(/^\d{3} /, '')) ?? {}) as Partial<
      Record<string, unknown>
    >;
    if (objectKind === 'Status') throw new Error(String(message));
    if (/\.error$/i.test(file.name)) throw new Error(text);
    return text;
  };
}
