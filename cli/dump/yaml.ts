import { YAMLException } from 'js-yaml';
import { clip } from '../../shared/core/text/plain.ts';
import { aliasExcess, loadDocuments, YAML_SCHEMA } from '../../shared/platform/config/yaml.ts';
import { LIMITS } from './limits.ts';
import { ACTION, linesIn, Malformed, UNRENDERED } from './malformed.ts';

const UNQUOTED_ACTION = new RegExp(`^[^"'#\\n]{0,200}(?:${ACTION.source})`, 'm');

/** `linesAbove` counts the lines of the file before `text`, so that an error gives the file's line. */
export function parseYaml(text: string, linesAbove: number): unknown[] {
  // Estimates the number of values before the parser can run out of memory.
  const marks = /[:?-](?=\s)|[,[{]/g;
  for (let values = 0; text.length > LIMITS.yamlValues && marks.test(text); values++)
    if (values >= LIMITS.yamlValues) throw Malformed.tooMany(LIMITS.yamlValues);

  let offset = 0;
  const documents = piecesIn(text).flatMap((piece) => {
    try {
      return loadDocuments(piece, { schema: YAML_SCHEMA, maxDepth: LIMITS.nesting });
    } catch (error) {
      if (!(error instanceof YAMLException)) throw error;
      throw explain(error, text, offset + (error.mark?.position ?? 0), linesAbove);
    } finally {
      offset += piece.length;
    }
  });
  // An alias needs an anchor. A schedule has stars too, and a command has `&&`.
  if (/&[^\s&]/.test(text) && text.includes('*')) checkAliases(documents, text.length);
  return documents;
}

/** The parser holds every token until the end of its text, so many documents go faster and take less memory in pieces. */
const PIECE_LENGTH = 16_384;

/**
 * Pieces of whole documents. One also ends where `kubectl get -o yaml >> FILE` has appended an output, which begins with
 * apiVersion and has no `---` before it.
 */
export function piecesIn(text: string): string[] {
  const starts = [0];
  // A directive belongs to the document after it, merge keys have one limit for each parse, and only a regular
  // expression takes U+2028 and U+2029 for the end of a line.
  const staysWhole = /^%|<<|[\u2028\u2029]/m.test(text);
  let firstKey: string | undefined;
  for (const { 0: key, index } of text.matchAll(/^(?:---(?=[ \t]|$)|\w+:)/gm)) {
    const isFull = key === '---' && !staysWhole && index - (starts.at(-1) ?? 0) > PIECE_LENGTH;
    if (isFull || (key === 'apiVersion:' && firstKey === key)) starts.push(index);
    firstKey = key === '---' ? undefined : (firstKey ?? key);
  }
  return starts.map((start, index) => text.slice(start, starts[index + 1]));
}

function explain({ reason }: YAMLException, text: string, position: number, linesAbove: number): Malformed {
  if (reason.includes('maxDepth')) return Malformed.tooDeep();
  if (reason.includes('maxTotalMergeKeys')) return expandsTooFar();
  // What was rendered can quote a template, as an alerting rule does. That is never where a key or a value begins.
  if (UNQUOTED_ACTION.test(text) && !/\bresourceVersion:/.test(text)) return new Malformed(UNRENDERED);
  const line = linesAbove + linesIn(text.slice(0, position)) + 1;
  const hints: [boolean, string][] = [
    [reason.includes('duplicated mapping key'), '; separate documents with ---'],
    [!text.slice(position).trim().includes('\n'), '; was it cut off?'],
    [/^\n* +\S/.test(text), '; was its beginning cut off?'],
  ];
  const hint = hints.find(([applies]) => applies)?.[1] ?? '';
  return new Malformed(`is not valid YAML or JSON (line ${line}: ${clip(reason, 120)})${hint}`);
}

function checkAliases(documents: unknown[], length: number): void {
  const excess = aliasExcess(documents, Math.max(length * LIMITS.aliasGrowth, 1 << 20), LIMITS.nesting);
  if (excess) throw excess === 'size' ? expandsTooFar() : Malformed.tooDeep();
}

function expandsTooFar(): Malformed {
  return new Malformed(`has YAML aliases that expand to more than ${LIMITS.aliasGrowth} times its size`);
}
