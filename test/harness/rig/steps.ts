// Reads a finding's steps as a person would: which to take, and what to put for a placeholder.
const PLACEHOLDER = /<([A-Z][A-Z0-9_]*)>/g;

const isAlternative = ({ text }) => /^Or[ ,]/.test(text);
const isConditional = ({ text }) => text.startsWith('If ');

/** Of a step and the "Or …" steps after it, one at most is taken. */
export function stepsToTake(steps, { holds, prefers } = {}) {
  const groups = [];
  for (const step of steps) {
    if (isAlternative(step) && groups.length > 0) groups.at(-1).push(step);
    else groups.push([step]);
  }
  return groups.flatMap(([first, ...alternatives]) => {
    const preferred = alternatives.find(({ text }) => prefers?.test(text));
    return preferred ?? (isConditional(first) && !holds?.test(first.text) ? [] : first);
  });
}

export function fillIn(command, values) {
  return command.replace(PLACEHOLDER, (placeholder, name) => {
    if (!Object.hasOwn(values, name)) throw new Error(`the fault has no value for ${placeholder}`);
    return values[name];
  });
}

/** What a mended database shows, given the steps that were taken. Only pgwhy's own commands prove a fix. */
export function outcomeOf(taken) {
  if (taken.some(({ wasByHand }) => wasByHand)) return 'mended by hand';
  return taken.some(({ command, risk }) => command && risk !== 'read') ? 'proven' : 'mended by itself';
}
