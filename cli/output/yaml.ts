import { dump } from 'js-yaml';

export function asYaml(value: unknown): string {
  // The default schema quotes "True" and "no", which YAML 1.1 parsers would read as booleans.
  return dump(value, { lineWidth: -1, noRefs: true, quoteStyle: 'double' }).replace(/\n$/, '');
}
