// Jira's two markups: Atlassian Document Format for Cloud, and wiki markup for Data Center.
import type { Block } from './document.ts';

interface Node {
  type: string;
  text?: string;
  content?: Node[];
  [other: string]: unknown;
}

export interface Markup {
  /** `footer` is pgwhy's own last line. */
  write(blocks: Block[], footer?: string): unknown;
  /** The text of what was written, or of what Jira gives back. */
  read(document: unknown): string;
}

/** Nothing in a text node is interpreted, but an empty one is invalid. */
const text = (value: string, ...marks: object[]): Node => ({
  type: 'text',
  text: value || ' ',
  ...(marks.length > 0 && { marks }),
});
const paragraph = (...content: Node[]): Node => ({ type: 'paragraph', content });

function node(block: Block): Node {
  switch (block.type) {
    case 'heading':
      return { type: 'heading', attrs: { level: 3 }, content: [text(block.label)] };
    case 'prose':
      return paragraph(text(block.text));
    case 'code':
      return { type: 'codeBlock', content: [text(block.text)] };
    case 'facts': {
      const lines = block.facts.map(({ label, value }) =>
        paragraph(text(`${label}: `, { type: 'strong' }), text(value)),
      );
      return { type: 'bulletList', content: lines.map((line) => ({ type: 'listItem', content: [line] })) };
    }
    case 'link':
      return paragraph(text(block.label, { type: 'link', attrs: { href: block.url } }));
  }
}

/** Anything else that a person adds, such as a picture or a mention, must count as text too. */
function textOf({ type, text: value, content }: Node): string {
  return value ?? content?.map(textOf).join('') ?? (type === 'paragraph' ? '' : `[${type}]`);
}

export const adf: Markup = {
  write: (blocks, footer) => ({
    type: 'doc',
    version: 1,
    content: [...blocks.map(node), ...(footer ? [paragraph(text(footer))] : [])],
  }),
  read: (document) => (document && typeof document === 'object' ? textOf(document as Node) : ''),
};

/** Wiki markup has no escape that also stops links and issue keys, so all text from a cluster is in `noformat`. */
function verbatim(value: string): string {
  return `{noformat}\n${value.replace(/\{(?=noformat)/gi, '{ ')}\n{noformat}`;
}

function wikiBlock(block: Block): string {
  switch (block.type) {
    case 'heading':
      return `h3. ${block.label}`;
    case 'prose':
      return verbatim(block.text.replace(/(.{100,}?) /g, '$1\n'));
    case 'code':
      return verbatim(block.text);
    case 'facts':
      return verbatim(block.facts.map(({ label, value }) => `${label}: ${value}`).join('\n'));
    case 'link':
      return `[${block.label}|${block.url.replace(/[|[\]]/g, encodeURIComponent)}]`;
  }
}

export const wiki: Markup = {
  write: (blocks, footer) => [...blocks.map(wikiBlock), footer ?? []].flat().join('\n\n'),
  read: (document) => (typeof document === 'string' ? document : ''),
};
