// Findings as people read them: the same trouble on several instances is said once. JSON keeps each.
import type { Evidence, Finding } from '../../shared/core/model/diagnosis.ts';
import { formatDuration, instant } from '../../shared/core/text/time.ts';

/** Made at each use, since the first one takes longer than a small diagnosis does. */
const inWords = (names: string[]): string => new Intl.ListFormat('en-GB').format(names);

export interface Merged extends Finding {
  /** The other objects that have the same trouble. */
  alsoOn: string[];
  /** Follows the steps, where the others need steps of their own. */
  fixNote?: string;
}

export function merged(findings: Finding[]): Merged[] {
  const groups: [Finding, ...Finding[]][] = [];
  for (const finding of findings) {
    const group = groups.find(([first]) => isSame(first, finding));
    if (group) group.push(finding);
    else groups.push([finding]);
  }
  return groups.map(([first, ...others]) => {
    const alsoOn = others.map(({ object }) => object.name);
    const said = new Set(first.evidence.map((each) => gistOf(each, first)));
    const more = others.flatMap((other) =>
      other.evidence.filter((each) => !said.has(gistOf(each, other)) && said.add(gistOf(each, other))),
    );
    const unmended = others.filter(({ fix }) => JSON.stringify(fix) !== JSON.stringify(first.fix));
    return {
      ...first,
      since: [first, ...others].flatMap(({ since }) => since ?? []).sort()[0],
      evidence: [...first.evidence, ...more],
      alsoOn,
      // Commands that restart or delete every instance must not stand together, ready to be pasted.
      fixNote:
        unmended.length > 0
          ? `These steps are for ${first.object.name}. Then diagnose again, for those of ${inWords(unmended.map(({ object }) => object.name))}.`
          : undefined,
    };
  });
}

/** The sentences under a finding's summary. With `now`, its start is given as an age too. */
export function remarksOn({ since, alsoOn }: Merged, now?: number): string[] {
  const age = since && now !== undefined ? ` (${formatDuration(Math.max(0, now - instant(since)))})` : '';
  return [
    ...(alsoOn.length > 0 ? [`The same holds for ${inWords(alsoOn)}.`] : []),
    ...(since ? [`Since ${since}${age}.`] : []),
  ];
}

/** The first finding's summary is the database's, which leads up to its own words. */
function isSame(first: Finding, other: Finding): boolean {
  return (
    first.cause === other.cause &&
    first.severity === other.severity &&
    first.object.kind === other.object.kind &&
    first.object.name !== other.object.name &&
    unnamed(first.summary, first).includes(unnamed(other.summary, other).replace(/\.$/, ''))
  );
}

/** Without the name of the object, or of the instance that a Job or a claim is named for. */
function unnamed(text: string, { object: { name } }: Finding): string {
  const instance = /^(?:pgdata-)?(.*-\d+)(?=-|$)/.exec(name)?.[1] ?? name;
  return text.replace(/[\w-]+/g, (word) =>
    word === name || word === instance || word.startsWith(`${instance}-`) ? '*' : word,
  );
}

/** Lines that differ only in a time, an address or a count say the same. */
function gistOf({ text }: Evidence, finding: Finding): string {
  return unnamed(text, finding).replace(/[\da-f]*\d[\da-f]*/gi, '0');
}
