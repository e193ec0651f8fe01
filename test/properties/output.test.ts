import fc from 'fast-check';
import MarkdownIt from 'markdown-it';
import { inert } from '../../cli/output/inert.ts';
import { fleetAsText } from '../../cli/output/text.ts';
import { asMarkdown, database, finding, unpainted } from '../harness/support/fleet.ts';

describe('text from a cluster', () => {
  const renderer = new MarkdownIt({ html: true, linkify: true });
  const pieces = [
    ...'` ``` ~~~ | \\ * _ ~ # - + = > < ! [ ] ( ) { } : . " $ & 1. 1) --- a b'.split(' '),
    ...['@team', '[~admin]', '#12', 'GH-12', 'OPS-7', 'deadbeef1', ':fire:', '&#64;x', '<img src=x>', '<!--'],
    ...['https://example.com', 'www.example.com', 'example.com', 'me@example.com', '[x](y)', '![x](y)'],
    ...[' ', '    ', '\n', '\n\n', '\r', '\x1b[2J', '\x1b]8;;x\x07', '\x9b', '\u202e'],
  ];
  const hostile = fc
    .array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 8 })
    .map((chosen) => chosen.join(''));
  const saying = (text) => [database('pg', 'Down', finding('DiskFull', 'critical', text))];
  const holds = (check) => fc.assert(fc.property(hostile, check), { seed: 4, numRuns: 1000 });

  test('adds no block, link, markup or mention to rendered Markdown', () => {
    const blocks = (tokens) => tokens.map(({ type }) => type);
    const expected = blocks(renderer.parse(asMarkdown(saying('x')), {}));
    holds((text) => {
      fc.pre(inert(text) !== '');
      const tokens = renderer.parse(asMarkdown(saying(text)), {});
      expect(blocks(tokens)).toEqual(expected);
      const inline = tokens
        .filter(({ content }) => content !== '**Fix**')
        // A step begins with its own number and risk in bold.
        .flatMap(
          ({ content, children }) => children?.slice(/^\*\*1\.[^*]*\*\* /.test(content) ? 4 : 0) ?? [],
        );
      const prose = inline.filter(({ type }) => type !== 'code_inline');
      expect(prose.filter(({ type }) => type !== 'text')).toEqual([]);
      expect(prose.map(({ content }) => content).join(' ')).not.toMatch(
        /[@#[{$!<]|GH-12|OPS-7|\bdeadbeef1\b|:fire:|example\.com/,
      );
    });
  });

  test('adds no control character and no line on a terminal', () => {
    const lines = fleetAsText(saying('x'), unpainted).split('\n').length;
    holds((text) => {
      const printed = fleetAsText(saying(text), unpainted).split('\n');
      expect(printed).toHaveLength(lines);
      expect(printed.join('')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    });
  });

  test('stays readable where it is ordinary', () => {
    expect(inert('pg-1 (the primary) needs 1.5Gi, says "quota": raise requests.cpu.')).toBe(
      'pg-1 (the primary) needs 1.5Gi, says "quota": raise `requests.cpu`.',
    );
  });
});
