import { readFileSync } from 'node:fs';
import Ajv from 'ajv';
import Ajv4 from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { parse } from '../support/yaml.ts';

export function spec(path) {
  const content = readFileSync(new URL(`../../fixtures/specs/${path}`, import.meta.url), 'utf8');
  return path.endsWith('.yaml') ? parse(content) : JSON.parse(content);
}

/** Returns a function that throws unless its argument fits. */
export function validator({ $schema = '', ...schema }) {
  const ajv = new ($schema.includes('draft-04') ? Ajv4 : Ajv)({ strict: false, logger: false });
  // The Adaptive Card schema is draft 6, and still says `id`.
  addFormats(ajv).removeKeyword('id');
  let validate;
  return (payload) => {
    validate ??= ajv.compile(schema);
    if (!validate(payload)) throw new Error(ajv.errorsText(validate.errors.slice(0, 3)));
  };
}
