// YAML that people write by hand, and that can hold a secret.
import { CORE_SCHEMA, loadAll, mergeTag, YAMLException, type LoadOptions } from 'js-yaml';

/** YAML 1.2, in which times, `on` and `no` are strings, with merge keys. */
export const YAML_SCHEMA = CORE_SCHEMA.withTags(mergeTag);

/** As kubectl does, this accepts a closing bracket that lines up with its key. js-yaml wants it indented. */
export function loadDocuments(text: string, options: LoadOptions): unknown[] {
  for (;;) {
    try {
      return loadAll(text, options);
    } catch (error) {
      if (!(error instanceof YAMLException) || error.reason !== 'deficient indentation') throw error;
      const at = error.mark?.position ?? 0;
      if (!/\n *[\]}]$/.test(text.slice(text.lastIndexOf('\n', at), at + 1))) throw error;
      text = `${text.slice(0, at)} ${text.slice(at)}`;
    }
  }
}

/** Never quotes the file. An unquoted password that begins with ! or * is read as the name of a tag or an alias. */
export function problemIn(error: unknown): { line: number; reason: string } {
  if (!(error instanceof YAMLException)) throw error;
  const reason = error.reason.replace(/ !<.*>| ".*"|(?<=characters): .*/s, '');
  return { line: (error.mark?.line ?? 0) + 1, reason };
}

/** The parser shares what an alias repeats, but everything after it would visit each copy. */
export function aliasExcess(value: unknown, maxSize: number, maxDepth: number): 'size' | 'depth' | undefined {
  let size = 0;
  function visit(node: unknown, depth: number): 'size' | 'depth' | undefined {
    size += typeof node === 'string' ? node.length + 1 : 1;
    if (size > maxSize) return 'size';
    if (typeof node !== 'object' || node === null) return undefined;
    if (depth > maxDepth) return 'depth';
    for (const child of Array.isArray(node) ? node : Object.entries(node).flat()) {
      const excess = visit(child, depth + 1);
      if (excess) return excess;
    }
    return undefined;
  }
  return visit(value, 0);
}
