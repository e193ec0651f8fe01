import type { Health } from '../model/diagnosis.ts';
import { counted, sentence } from '../text/plain.ts';
import type { Database } from './database.ts';
import type { Candidate } from './rule.ts';

export interface Assessment {
  health: Health;
  summary: string;
  /** The candidates whose grace period is over, in their order. */
  due: Candidate[];
}

export function healthOf(database: Database, candidates: Candidate[]): Assessment {
  const due = candidates.filter(({ dueAt }) => dueAt <= database.now);
  const [root] = due;
  const reported = due.find(({ stage }) => stage === 'operator error');
  // A single look has no earlier finding to make vaguer, and the operator's error holds whatever the pods do.
  if (reported && database.hasServed && database.snapshot.unread.pods && database.snapshot.isSingleLook) {
    const summary = sentence(
      `${database.name} needs attention, and its pods were not read: ${reported.what}`,
    );
    return { health: 'Degraded', summary, due: [reported] };
  }
  if (!root || (database.hasServed && database.snapshot.unread.pods))
    return {
      ...withoutFindings(
        database,
        candidates.filter(({ background }) => !background),
      ),
      due: [],
    };

  const { name, operator } = database;
  if (due.every(({ background }) => background) && !database.serving)
    return { health: 'Degraded', summary: sentence(`${name} needs attention: ${root.what}`), due };
  if (!database.hasServed)
    return { health: 'Blocked', summary: sentence(`${name} cannot start: ${root.what}`), due };
  if (database.serving && !due.some(({ outage }) => outage))
    return { health: 'Degraded', summary: sentence(`${name} is serving, but ${root.what}`), due };
  // A replica's old trouble does not turn the primary's routine restart into an outage.
  const aboutPrimary = candidates.filter(
    ({ instance, background }) => !background && (instance?.isPrimary ?? true),
  );
  if (aboutPrimary.length > 0 && !aboutPrimary.some((candidate) => due.includes(candidate))) {
    return { health: 'Degraded', summary: sentence(`${name} is between primaries, and ${root.what}`), due };
  }
  const despite = operator.claimsHealthy ? ` although the operator reports "${operator.phase ?? ''}"` : '';
  return { health: 'Down', summary: sentence(`${name} is down${despite}: ${root.what}`), due };
}

/** Without one of these, the lack of a finding does not show that all is well. */
const DECISIVE_FIELDS =
  /^(?:spec(?:\.(?:instances|numberOfInstances))?|status(?:\.(?:conditions|\w+Primary))?)$/;

const activities = {
  Bootstrapping: 'is being set up',
  Switchover: 'is changing its primary',
  Restarting: 'is restarting',
  Upgrading: 'is being upgraded',
};

function withoutFindings(database: Database, pending: Candidate[]): Omit<Assessment, 'due'> {
  const { name, instances, wanted, snapshot, activity } = database;
  const is = (health: Health, predicate: string): Omit<Assessment, 'due'> => ({
    health,
    summary: sentence(`${name} ${predicate}`),
  });
  if (database.deleting) return is('Progressing', 'is being deleted');
  if (database.pause)
    return is('Paused', wanted === 0 ? 'is scaled to zero' : `is ${database.pause.toLowerCase()}`);
  if (snapshot.unread.pods)
    return is('Unknown', `cannot be judged without its pods: ${snapshot.unread.pods}`);

  const field = snapshot.resource.unreadFields?.find(({ path }) => DECISIVE_FIELDS.test(path));
  if (field) return is('Unknown', `cannot be judged without ${field.path}: ${field.reason}`);

  const ready = instances.filter((instance) => instance.ready).length;
  const fenced = instances.filter((instance) => instance.fenced && !instance.ready).length;
  const isWhole = database.serving && ready + fenced >= wanted && pending.length === 0;
  if (isWhole && (!activity || activity === 'Bootstrapping')) {
    return is(
      'Healthy',
      `is serving${database.isStandby ? ' as a replica cluster' : ''}, with ${ready} of ${counted(wanted, 'instance')} ready${fenced ? ` and ${fenced} fenced` : ''}`,
    );
  }
  const blind = (['jobs', 'statefulSets', 'claims'] as const).find((part) => snapshot.unread[part]);
  if (blind && !isWhole && pending.length === 0) {
    return is('Unknown', `cannot be judged without its ${blind}: ${snapshot.unread[blind] ?? ''}`);
  }
  if (database.operator.suspended && instances.length === 0) return is('Paused', 'is not being reconciled');
  if (!database.serving) return is('Progressing', activities[activity ?? 'Restarting']);
  return is(
    'Progressing',
    `is serving, and ${activity && activity !== 'Bootstrapping' ? activities[activity] : 'waits for an instance'}`,
  );
}
