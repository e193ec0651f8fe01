import { CORE_SCHEMA, dump, loadAll, mergeTag } from 'js-yaml';

/** Times stay strings, as Kubernetes has them. */
const schema = CORE_SCHEMA.withTags(mergeTag);

export const parseAll = (text, options = {}): any[] => loadAll(text, { schema, ...options });

export function parse(text, options = {}) {
  const [document = null, ...others] = parseAll(text, options);
  if (others.length > 0) throw new Error('expected one YAML document');
  return document;
}

export const stringify = (value, options = {}) => dump(value, { noRefs: true, ...options });
