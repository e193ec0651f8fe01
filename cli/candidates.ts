// What to offer for a name that fits no database, or several.
import { pathOf } from '../shared/core/model/names.ts';
import { plain } from '../shared/core/text/plain.ts';

export interface Named {
  namespace: string;
  name: string;
  context?: string;
}

const LISTED = 5;

export function titleOf(database: Named): string {
  return `${pathOf(database)}${database.context ? ` in ${plain(database.context)}` : ''}`;
}

export function listOf(candidates: Named[]): string {
  const names = candidates.map(titleOf);
  const more = names.length - LISTED;
  return plain(`${names.slice(0, LISTED).join(', ')}${more > 0 ? ` and ${more} more` : ''}`);
}

/** The end of an error: the likeliest first, which is the same name elsewhere. Empty if there are none. */
export function didYouMean(wanted: { namespace?: string; name: string }, known: Named[]): string {
  const pairs = pairsIn(wanted.name);
  const likeness = ({ namespace, name }: Named): number => {
    const own = pairsIn(name);
    const shared = own.filter((pair) => pairs.includes(pair)).length / Math.max(own.length, pairs.length);
    return name === wanted.name ? 2 : shared + (namespace === wanted.namespace ? 0.25 : 0);
  };
  const ranked = known
    .map((each) => ({ each, likeness: likeness(each) }))
    .sort(
      (a, b) =>
        b.likeness - a.likeness || pathOf(a.each).localeCompare(pathOf(b.each), 'en', { numeric: true }),
    )
    .map(({ each }) => each);
  return ranked.length > 0 ? `; there ${ranked.length > 1 ? 'are' : 'is'} ${listOf(ranked)}` : '';
}

/** Names that differ by a slip share most of their pairs of letters. */
function pairsIn(name: string): string[] {
  const padded = ` ${name.toLowerCase()} `;
  return Array.from({ length: padded.length - 1 }, (_, index) => padded.slice(index, index + 2));
}
