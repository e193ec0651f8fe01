// From the text of a saved file to the Kubernetes objects in it.
import type { RawObject } from '../../shared/core/model/objects.ts';
import { clip } from '../../shared/core/text/plain.ts';
import { partsOf } from './files.ts';
import { parseJson } from './json.ts';
import { LIMITS } from './limits.ts';
import { linesIn, Malformed } from './malformed.ts';
import { parseYaml } from './yaml.ts';

/** `kubectl cnpg report` saves objects without their kind, under these names. */
const REPORT_KINDS = new Map([
  ['cluster-pods', 'Pod'],
  ['cluster-jobs', 'Job'],
  ['cluster-pvcs', 'PersistentVolumeClaim'],
  ['events', 'Event'],
  ['deployment', 'Deployment'],
  ['operator-pod', 'Pod'],
  ['operator-pods', 'Pod'],
]);

const PROMPT = /^(?:(?:\S{1,80} ){0,2}\S{0,80}[$%>❯]|PS [^\n>]{0,200}>) (?:kubectl|k|oc) .*$/gm;
/** Much quicker to look for than the above. */
const MAY_HAVE_PROMPT = /[$%>❯] (?:kubectl|k|oc) /;
const NOTICE = /^(?:Warning: |No resources found|[EWI]\d{4} \d\d:).*$/gm;
const REFUSAL =
  /^(?:Error from server|error: |Unable to connect to the server|The connection to the server).*$/gm;

export function parseObjects(saved: string, source: string): RawObject[] {
  const [folder, file = ''] = ['', ...partsOf(source)].slice(-2);
  const kind = folder === 'manifests' ? REPORT_KINDS.get(file.replace(/\.\w+$/, '')) : undefined;
  const text = withoutNoise(saved);

  const documents: unknown[][] = [];
  for (const { block, linesAbove } of blocksIn(text)) {
    const uncommented = block.replace(/^(?:\/\/|#).*$/gm, '');
    const json = /^\s*[{[]/.test(uncommented) ? parseJson(uncommented) : undefined;
    const parsed = json ?? parseYaml(block, linesAbove);
    if (!json) checkWhole(parsed, kind !== undefined);
    documents.push(parsed);
  }
  const objects = flatten(documents, kind);
  const [refusal] = objects.length === 0 ? (text.match(REFUSAL) ?? []) : [];
  if (refusal) throw new Malformed(`holds an error from kubectl in place of objects: ${clip(refusal, 200)}`);
  return objects;
}

/** Pasted text has non-breaking spaces, prompts and warnings. Each output appended on Windows has a byte order mark. */
export function withoutNoise(saved: string): string {
  const text = saved.replaceAll('\u00A0', ' ').replaceAll('\uFEFF', '');
  return (MAY_HAVE_PROMPT.test(text) ? text.replace(PROMPT, '') : text).replace(NOTICE, '');
}

/** The code blocks of a ticket or a chat message, or else the whole text. */
export function blocksIn(text: string): { block: string; linesAbove: number }[] {
  const parts = text.replace(REFUSAL, '').split(/^```+\w*[ \t]*$/m, 2 * LIMITS.codeBlocks + 2);
  if (parts.length > 2 * LIMITS.codeBlocks + 1) throw Malformed.tooMany(LIMITS.codeBlocks, 'code blocks');
  if (parts.length < 3) return [{ block: parts.join(''), linesAbove: 0 }];
  let lines = 0;
  return parts.flatMap((block, index) => {
    const linesAbove = lines;
    lines += linesIn(block);
    const isObjects = /^\s*(?:[{[]|(?:- )?(?:apiVersion|kind|items|metadata):)/.test(
      block.replace(/^(?:#.*|---)$/gm, ''),
    );
    return index % 2 === 1 && isObjects ? [{ block, linesAbove }] : [];
  });
}

interface Loose extends RawObject {
  items?: unknown;
  status?: { phase?: unknown } | null;
}

/** YAML that is cut off is usually still valid, and the objects that it lost would pass for deleted. */
function checkWhole(documents: unknown[], isFromReport: boolean): void {
  const isCutList = (list: Loose): boolean =>
    // kubectl writes keys in alphabetical order, so a list's kind and metadata come after its items.
    'items' in list &&
    !('metadata' in list) &&
    (typeof list.kind === 'string'
      ? 'List'.startsWith(list.kind) && list.kind !== 'List'
      : isFromReport || (list.apiVersion === 'v1' && flatten(list.items).every(({ kind }) => kind)));
  const last: Loose | undefined = flatten(documents).at(-1);
  // The API server gives every pod a phase.
  const isCutPod = last?.kind === 'Pod' && last.metadata?.resourceVersion && !last.status?.phase;
  if (isCutPod || documents.some((document) => isObject(document) && isCutList(document)))
    throw new Malformed(
      `is cut off: it ends in the middle of ${isCutPod ? 'a pod' : 'a list'}; save it again`,
    );
}

function isObject(value: unknown): value is Loose {
  return typeof value === 'object' && value !== null;
}

function flatten(value: unknown, listKind?: string, found: RawObject[] = []): RawObject[] {
  if (Array.isArray(value)) {
    if (value.length > LIMITS.objects) throw Malformed.tooMany(LIMITS.objects, 'objects');
    for (const item of value) flatten(item, listKind, found);
  } else if (isObject(value) && 'items' in value) {
    // The items of a typed list, such as a PodList, do not repeat their kind.
    const kind = typeof value.kind === 'string' && value.kind.replace(/List$/, '');
    flatten(value.items, kind || listKind, found);
  } else if (isObject(value) && isObject(value.metadata))
    found.push(value.kind ? value : { ...value, kind: listKind });
  return found;
}
