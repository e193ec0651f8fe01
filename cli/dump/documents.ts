// From the text of a saved file to the Kubernetes objects in it.
import { parseAllDocuments } from 'yaml';
import { UserError } from '../../shared/contracts/errors.ts';
import type { RawObject } from '../../shared/snapshot/trim.ts';
import { clip, messageOf } from '../../shared/text/plain.ts';

export function objectsIn(saved: string, source: string): RawObject[] {
  // What is pasted from a ticket or a chat brings its code fence and its non-breaking spaces.
  const text = saved.replace(/^```\w*[ \t]*$/gm, '').replaceAll('\u00A0', ' ');
  if (/^Name:\s+\S+$/m.test(text) && /^Namespace:\s/m.test(text)) {
    throw new UserError(
      `${source} is the output of kubectl describe, which leaves too much out; save kubectl get -o yaml`,
    );
  }
  if (text.startsWith('PK\x03\x04') || text.startsWith('\x1f'))
    throw new UserError(`${source} is an archive; unpack it and pass the folder`);
  const documents = /^\s*[{[]/.test(text) ? parseJson(text, source) : parseYaml(text, source);
  return documents.flatMap((document) => flatten(document));
}

function parseJson(text: string, source: string): unknown[] {
  try {
    return [JSON.parse(text) as unknown];
  } catch {
    // Several outputs appended to one file become a stream of documents, and YAML's errors name a line.
    return parseYaml(text.replace(/^(\}|\{.*\})[ \t]*\n(?=\s*^\{)/gm, '$1\n---\n'), source);
  }
}

function parseYaml(text: string, source: string): unknown[] {
  try {
    return parseAllDocuments(text, { prettyErrors: false, merge: true }).map((document) => {
      const [error] = document.errors;
      if (!error) return document.toJS() as unknown;
      const line = text.slice(0, error.pos[0]).split('\n').length;
      const isAtEnd = error.pos[1] >= text.trimEnd().length;
      const hint =
        error.code === 'DUPLICATE_KEY' ? '; separate documents with ---' : isAtEnd ? '; was it cut off?' : '';
      throw new UserError(
        `${source} is not valid YAML or JSON (line ${line}: ${clip(error.message, 120)})${hint}`,
      );
    });
  } catch (error) {
    throw error instanceof UserError
      ? error
      : new UserError(`${source} is not valid YAML or JSON: ${messageOf(error)}`);
  }
}

function flatten(value: unknown, listKind?: string): RawObject[] {
  if (Array.isArray(value)) return value.flatMap((item) => flatten(item, listKind));
  if (typeof value !== 'object' || value === null) return [];
  const object = value as RawObject & { items?: unknown };
  // The items of a typed list, such as a PodList, do not repeat their kind.
  if ('items' in object)
    return flatten(
      object.items,
      typeof object.kind === 'string' ? object.kind.replace(/List$/, '') : undefined,
    );
  return typeof object.metadata === 'object' ? [{ ...object, kind: object.kind ?? listKind }] : [];
}
