// From all that the rules saw to root causes in order. Nothing else decides what comes first, or what is a symptom.
import type { Ranking } from '../../model/diagnosis.ts';
import type { Database } from '../database.ts';
import type { Candidate } from '../rule.ts';
import { isDue, isVague, LINKS, type Link } from './links.ts';
import { RULE_STAGES } from './stages.ts';

interface Tier {
  because: string;
  holds: (candidate: Candidate) => boolean;
}

const isOf = (role: 'primary' | 'replica', { instance }: Candidate): boolean =>
  instance?.isPrimary === (role === 'primary');
const isOfDatabase = ({ instance, background }: Candidate): boolean => !instance && !background;

/** Each candidate is in exactly one. */
const TIERS: Tier[] = [
  { because: "The primary's own trouble comes first.", holds: (it) => isOf('primary', it) && !isVague(it) },
  {
    because:
      "Trouble with the whole database comes after a known cause on the primary, and before the replicas'.",
    holds: isOfDatabase,
  },
  {
    because: 'A primary that is late for no known reason comes after any known cause that could hold it up.',
    holds: (it) => isOf('primary', it) && isVague(it),
  },
  {
    because: "A replica's trouble comes after the primary's and the whole database's.",
    holds: (it) => isOf('replica', it) && !isVague(it),
  },
  {
    because: 'A replica that is late for no known reason comes after those whose cause is known.',
    holds: (it) => isOf('replica', it) && isVague(it),
  },
  {
    because: 'What does not keep the database from serving comes after what does, the most harmful first.',
    holds: (it) => !it.instance && Boolean(it.background) && !it.advisory,
  },
  {
    because: 'Advice comes last.',
    holds: (it) => !it.instance && Boolean(it.background) && Boolean(it.advisory),
  },
];

const tierOf = (candidate: Candidate): number => TIERS.findIndex(({ holds }) => holds(candidate));
const byTier = (candidates: Candidate[]): Candidate[] => candidates.toSorted((a, b) => tierOf(a) - tierOf(b));

/** Keeps one candidate for each instance, folds symptoms into their roots, and sorts what is left. */
export function rank(candidates: Candidate[], database: Database): Candidate[] {
  const byStage = candidates.toSorted((a, b) => RULE_STAGES.indexOf(a.stage) - RULE_STAGES.indexOf(b.stage));
  const general = byStage.filter(({ instance }) => !instance);
  const particular = database.instances.flatMap((instance) => {
    // A missing pod, or a primary that is stepping down, needs no other explanation than the database's own trouble.
    const isExplained =
      general.some(isOfDatabase) && (!instance.pod || (instance.isPrimary && database.switchover));
    const own = byStage.filter(
      (each) => each.instance === instance && !(isExplained && each.stage === 'unexplained'),
    );
    return rootOf(own, database) ?? [];
  });
  return byTier(LINKS.reduce((all, link) => fold(all, link, database), byTier([...general, ...particular])));
}

export function rankingOf(candidate: Candidate): Ranking {
  return {
    stage: candidate.stage,
    because: TIERS[tierOf(candidate)]?.because ?? '',
    folded: candidate.folded ?? [],
  };
}

/** The earliest stage that is due, of those that no other explains. `own` is sorted by stage. */
function rootOf(own: Candidate[], database: Database): Candidate | undefined {
  const known = own.filter(({ stage }) => stage !== 'unexplained');
  if (known.length === 0) return own[0];
  const roots = known.filter(({ cause }) => !known.some(({ explains }) => explains?.includes(cause)));
  const root = roots.find((each) => isDue(each, database)) ?? roots[0];
  if (!root) return undefined;
  const reasonFor = (other: Candidate): string => {
    if (!roots.includes(other)) return 'another finding on the instance explains it';
    return isDue(other, database)
      ? `it is about a later stage (${other.stage})`
      : 'it is within its grace period';
  };
  const others = known.filter((each) => each !== root);
  return { ...absorb(root, others, reasonFor), dueAt: Math.min(...roots.map(({ dueAt }) => dueAt)) };
}

function absorb(root: Candidate, others: Candidate[], reasonFor: (other: Candidate) => string): Candidate {
  const folded = others.map((other) => ({
    cause: other.cause,
    object: other.object,
    because: reasonFor(other),
  }));
  return { ...root, folded: [...(root.folded ?? []), ...folded] };
}

function fold(candidates: Candidate[], link: Link, database: Database): Candidate[] {
  const root = candidates.find((each) => link.root(each, database));
  const symptoms = root ? candidates.filter((each) => each !== root && link.symptom(each, root)) : [];
  const symptom = symptoms.find((each) => isDue(each, database));
  if (!root || (link.combined && !symptom)) return candidates;
  const combined: Candidate =
    link.combined && symptom
      ? {
          ...symptom,
          cause: root.cause,
          object: root.object,
          what: link.combined(root, symptom),
          evidence: [...root.evidence, ...symptom.evidence],
          fix: link.steps?.(root.fix, symptom.fix) ?? root.fix,
          logs: [...(symptom.logs ?? []), ...(root.logs ?? [])],
          operatorLogAt: undefined,
        }
      : root;
  const folded = absorb(combined, symptoms, () => link.because);
  return candidates.flatMap((each) => (each === root ? [folded] : symptoms.includes(each) ? [] : [each]));
}
