import { stringify } from 'yaml';

export function asYaml(value: unknown): string {
  // Version 1.1 quotes "True", which older parsers would read as a boolean.
  return stringify(value, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false }).trimEnd();
}
