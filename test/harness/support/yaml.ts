import { CORE_SCHEMA, dump, loadAll, mergeTag } from 'js-yaml';

/** Times stay strings, as Kubernetes has them. */
const schema = CORE_SCHEMA.withTags(mergeTag);

export const parseAll = (text, options = {}) => loadAll(text, { schema, ...options });

export function parse(text, options = {}) {
  const [document = null, ...others] = parseAll(text, options);
  if (others.length > 0) throw new Error('expected one YAML document');
  return document;
}

/** js-yaml refuses the objects that `structuredClone` makes under Jest, so they go through JSON. */
export const stringify = (value, options = {}) => dump(JSON.parse(JSON.stringify(value)), options);
