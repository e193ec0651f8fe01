// Bounds the work of a backtracking matcher by the structure of its pattern.
import { parseRegExpLiteral } from '@eslint-community/regexpp';

/**
 * The most ways in which a pattern can be tried at one position, whatever the text. If that is finite, matching takes
 * time linear in the text. An unbounded repetition counts once where nothing after it can fail: it is then never
 * given back, and the search goes on behind it.
 */
export function waysToTry(pattern) {
  return ofChoice(parseRegExpLiteral(String(pattern)).pattern, true);
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const ofChoice = ({ alternatives }, isLast) =>
  sum(alternatives.map(({ elements }) => ofSequence(elements, isLast)));
const cannotFail = (node) => node.type === 'Quantifier' && node.min === 0;

function ofSequence([first, ...rest], isLast) {
  if (!first) return 1;
  // A lookaround is not entered again when what follows it fails.
  if (first.type === 'Assertion')
    return (first.alternatives ? ofChoice(first, false) : 0) + ofSequence(rest, isLast);
  return ofElement(first, isLast && rest.every(cannotFail)) * ofSequence(rest, isLast);
}

function ofElement(node, isLast) {
  if (node.type === 'Backreference') return Infinity;
  if (node.alternatives) return ofChoice(node, isLast);
  if (node.type !== 'Quantifier') return 1;
  const once = ofElement(node.element, false);
  if (node.max === Infinity) return isLast ? once ** (node.min + 1) : Infinity;
  return sum(Array.from({ length: node.max - node.min + 1 }, (_, extra) => once ** (node.min + extra)));
}
