// An API server accepts values that our schemas do not. One such field must not hide the rest of a database.
import type * as z from 'zod';
import { parseOrThrow, safeParse } from '../model/parse.ts';
import { redact } from '../text/redact.ts';

export interface UnreadField {
  path: string;
  reason: string;
}

/** Without these it is no object at all. */
const IDENTITY = /^(?:metadata(?:\.(?:name|namespace|uid))?)?$/;
const MOST_LISTED = 5;

/** Parses what fits, and lists the fields that were left out. */
export function parseLeniently<Schema extends z.ZodType<object>>(
  schema: Schema,
  value: unknown,
  what: string,
): z.output<Schema> & { unreadFields?: UnreadField[] } {
  const unread = new Map<string, string>();
  for (let rest = value; ;) {
    const { data, error } = safeParse(schema, rest);
    if (data) {
      const listed = [...unread].map(([path, reason]) => ({
        path: redact(path, 200),
        reason: redact(reason, 200),
      }));
      // Those nearest the top first, since they stand for the most.
      const depthOf = ({ path }: UnreadField): number => path.split('.').length;
      const unreadFields = listed.sort((a, b) => depthOf(a) - depthOf(b)).slice(0, MOST_LISTED);
      return { ...data, unreadFields: unread.size > 0 ? unreadFields : undefined };
    }
    rest = structuredClone(rest);
    // From the end, so that the earlier indexes of a list stay true.
    const found = (error?.issues ?? []).map(({ path, message }) => ({ path: existing(rest, path), message }));
    const places = new Map(found.map((each) => [each.path.join('.'), each]));
    for (const [name, { path, message }] of [...places].reverse()) {
      if (IDENTITY.test(name)) return parseOrThrow(schema, value, what);
      remove(rest, path);
      unread.set(name, message);
    }
  }
}

const childOf = (parent: unknown, key: PropertyKey): unknown =>
  (parent as Partial<Record<PropertyKey, unknown>> | null | undefined)?.[key];

/** What lacks a required field goes as a whole. */
function existing(root: unknown, path: PropertyKey[]): PropertyKey[] {
  return path.length === 0 || path.reduce(childOf, root) !== undefined
    ? path
    : existing(root, path.slice(0, -1));
}

function remove(root: unknown, path: PropertyKey[]): void {
  const [parent, key = ''] = [path.slice(0, -1).reduce(childOf, root), path.at(-1)];
  if (Array.isArray(parent)) parent.splice(Number(key), 1);
  else if (typeof parent === 'object' && parent !== null) Reflect.deleteProperty(parent, key);
}
