// The line of a saved file on which an object's field stands.
import { EVENT_ID, getScalarValue, parseEvents, YAMLException } from 'js-yaml';
import { held } from '../../shared/core/risks/inventory.ts';
import type { Location } from '../../shared/core/risks/risk.ts';
import { blocksIn, withoutNoise } from './documents.ts';
import { piecesIn } from './yaml.ts';

export interface Position {
  file: string;
  line: number;
}
export type Locate = (namespace: string, location: Location) => Position | undefined;

interface Node {
  line: number;
  text?: string;
  children?: Map<string, Node>;
}

/** Positions cost a second parse, so a file is parsed only once a risk in it is asked for. */
export function locator(texts: Map<string, string>): Locate {
  const files = new Map<string, { objects: Map<string, Node[]>; lines: string[] }>();
  return (namespace, { file, kind, name, path }) => {
    if (file === undefined) return undefined;
    const text = texts.get(file) ?? '';
    const { objects, lines } = held(files, file, () => ({
      objects: objectsIn(text),
      lines: text.split('\n'),
    }));
    const namesakes = objects.get(`${kind}/${name}`) ?? objects.get(`/${name}`) ?? [];
    const object =
      namesakes.find((each) => textAt(each, 'metadata', 'namespace') === namespace) ?? namesakes[0];
    if (!object) return { file, line: 1 };
    // A field that is missing belongs where the nearest field around it is.
    let node = object;
    for (const key of path) {
      const child = node.children?.get(String(key));
      if (!child) break;
      node = child;
    }
    // Helm's output names each document's template, whose lines are not those of the output.
    const template =
      file === 'standard input' ? /^# Source: (\S+)/.exec(lines[object.line - 2] ?? '')?.[1] : undefined;
    return template ? { file: template, line: 1 } : { file, line: node.line };
  };
}

function textAt(node: Node, ...path: string[]): string | undefined {
  return path.reduce<Node | undefined>((inner, key) => inner?.children?.get(key), node)?.text;
}

function objectsIn(saved: string): Map<string, Node[]> {
  const objects = new Map<string, Node[]>();
  function collect(node: Node): void {
    const name = textAt(node, 'metadata', 'name');
    if (name) held(objects, `${textAt(node, 'kind') ?? ''}/${name}`, () => []).push(node);
    else for (const child of node.children?.values() ?? []) collect(child);
  }
  for (const { block, linesAbove } of blocksIn(withoutNoise(saved))) {
    let above = linesAbove;
    for (const piece of piecesIn(block)) {
      collect(treeOf(piece, above + 1));
      above += piece.split('\n').length - 1;
    }
  }
  return objects;
}

function treeOf(text: string, firstLine: number): Node {
  const root: Node = { line: firstLine, children: new Map() };
  const open: { node: Node; isMapping?: boolean; key?: Node }[] = [{ node: root }];
  let [line, next] = [firstLine, text.indexOf('\n')];
  const lineAt = (offset: number): number => {
    for (; next >= 0 && next < offset; next = text.indexOf('\n', next + 1)) line++;
    return line;
  };
  try {
    for (const event of parseEvents(text, {})) {
      const parent = open.at(-1);
      if (event.type === EVENT_ID.POP || !parent) {
        open.pop();
        continue;
      }
      const isScalar = event.type === EVENT_ID.SCALAR;
      const node: Node = isScalar
        ? { line: lineAt(event.valueStart), text: getScalarValue(text, event) }
        : { line: 'start' in event ? lineAt(event.start) : line, children: new Map() };
      if (parent.isMapping && !parent.key) parent.key = node;
      else {
        node.line = parent.key?.line ?? node.line;
        parent.node.children?.set(parent.key?.text ?? String(parent.node.children.size), node);
        parent.key = undefined;
      }
      if (!isScalar && event.type !== EVENT_ID.ALIAS)
        open.push({ node, isMapping: event.type === EVENT_ID.MAPPING });
    }
  } catch (error) {
    // JSON outputs that were appended to one another are not YAML. Their risks stand on the first line.
    if (!(error instanceof YAMLException)) throw error;
  }
  return root;
}
