// The guards that rest on what pgwhy has done before.
import { isActive, type Rebuild } from '../model/rebuild.ts';
import { DAY, formatDuration } from '../text/time.ts';
import type { RemediationSettings } from './candidate.ts';
import type { Guard } from './guards.ts';

export interface Application {
  wanted: Rebuild;
  /** All of the site's. */
  past: Rebuild[];
  settings: RemediationSettings;
}

/** One that never reached the operator has used nothing up. */
function within(period: number, { wanted, past }: Application): Rebuild[] {
  return past.filter((each) => isActive(each) || (each.asks > 0 && wanted.at - each.at < period));
}

function own(rebuilds: Rebuild[], { wanted }: Application): Rebuild[] {
  return rebuilds.filter(({ database }) => database.uid === wanted.database.uid);
}

function overBudget(
  used: Rebuild[],
  allowed: number,
  whose: string,
  { settings }: Application,
): string | false {
  return (
    used.length >= allowed &&
    `${whose} has used its budget of ${allowed} in ${formatDuration(settings.budget.window)}`
  );
}

const MEMORY = 30 * DAY;

/** Any volume that is younger than a rebuild may be its replacement, even if pgwhy was not there to see it made. */
function noRepeat(application: Application): string | false {
  const {
    instance,
    claims: [claim = ''],
    cause,
  } = application.wanted;
  const isRepeat =
    own(within(MEMORY, application), application).some(
      (each) => each.cause === cause && !each.known.includes(claim),
    ) || application.past.some(({ phase, replacement }) => phase === 'failed' && replacement === claim);
  return isRepeat && `${instance} is itself a replacement and has failed too, so a person must find out why`;
}

export const LIMITS: Guard<Application>[] = [
  [
    'alone',
    'No other rebuild of this database is under way',
    (it) => own(it.past, it).some(isActive) && 'another rebuild of this database is under way',
  ],
  [
    'cool-down',
    'The last one is long enough ago',
    (it) =>
      own(within(it.settings.coolDown, it), it).some((each) => !isActive(each)) &&
      `its last rebuild ended less than ${formatDuration(it.settings.coolDown)} ago`,
  ],
  [
    'database-budget',
    'The database has budget left',
    (it) =>
      overBudget(
        own(within(it.settings.budget.window, it), it),
        it.settings.budget.perDatabase,
        'the database',
        it,
      ),
  ],
  [
    'site-budget',
    'The site has budget left',
    (it) => overBudget(within(it.settings.budget.window, it), it.settings.budget.perSite, 'the site', it),
  ],
  ['no-repeat', 'It is not a replacement that failed the same way', noRepeat],
];

/** Keeps the stored rebuilds well within a DynamoDB item. */
const MOST_KEPT = 200;

export function worthKeeping(
  rebuilds: Rebuild[],
  now: number,
  { coolDown, budget }: RemediationSettings,
): Rebuild[] {
  const memory = Math.max(MEMORY, coolDown, budget.window);
  const ended = rebuilds.filter(
    (each) => !isActive(each) && (each.phase === 'failed' || now - each.at < (each.asks > 0 ? memory : DAY)),
  );
  return [...ended.slice(-MOST_KEPT), ...rebuilds.filter(isActive)];
}
