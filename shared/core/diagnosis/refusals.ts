// What the API server says when it refuses to create something, and what each wording means.
import type { Cause } from '../model/causes.ts';
import type { Fix } from '../model/diagnosis.ts';
import { MINUTE, SECOND } from '../text/time.ts';
import type { Database } from './database.ts';
import { editDatabase, kubectl } from './wording.ts';

export interface Refusal {
  cause: Cause;
  /** Completes "…, because". */
  because: string;
  fix: Fix[];
  /** Zero, unless the refusal often passes by itself. */
  grace: number;
}

type Meaning = (name: string, database: Database) => Omit<Refusal, 'cause' | 'grace'>;

const NAME = '([a-z0-9][a-z0-9.-]*)';

function missing(kind: string): Meaning {
  return (name, database) => ({
    because: `${kind} ${name} does not exist`,
    fix: [editDatabase(database, `Create ${kind} ${name}, or correct the reference to it.`)],
  });
}

/** A webhook or policy can say anything, so those rows come first. */
const refusals: [Cause, string, Meaning, number?][] = [
  [
    'AdmissionDenied',
    `admission webhook "${NAME}" denied`,
    (name, database) => ({
      because: `admission webhook ${name} denies it`,
      fix: [
        editDatabase(database, `Meet the rule that ${name} quotes, or have its owner exempt this database.`),
      ],
    }),
  ],
  [
    'AdmissionDenied',
    `failed calling webhook "${NAME}"`,
    (name) => ({
      because: `admission webhook ${name} does not answer`,
      fix: [
        {
          text: `Bring the service behind ${name} back up.`,
          command: 'kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations',
        },
      ],
    }),
    15 * SECOND,
  ],
  [
    'AdmissionDenied',
    `(?:AdmissionPolicy|policy) ['"]${NAME}['"].{0,300} denied request`,
    (name, database) => ({
      because: `admission policy ${name} denies it`,
      fix: [editDatabase(database, `Meet policy ${name}, or have its owner exempt this database.`)],
    }),
  ],
  [
    'QuotaExceeded',
    `failed quota: ${NAME}: must specify`,
    (name, database) => ({
      because: `quota ${name} requires requests or limits that it does not set`,
      fix: [
        editDatabase(
          database,
          'Set them in spec.resources and on any sidecar, or give the namespace a LimitRange with defaults.',
        ),
      ],
    }),
  ],
  [
    'QuotaExceeded',
    `(?:exceeded|failed) quota: ${NAME}`,
    (name, database) => ({
      because: `quota ${name} has no room for it`,
      fix: [
        { text: `Raise ${name}, or ask for less.`, command: kubectl(database, `edit resourcequota ${name}`) },
      ],
    }),
  ],
  [
    'QuotaExceeded',
    `status unknown for quota: ${NAME}`,
    (name, database) => ({
      because: `the usage of quota ${name} has not been counted`,
      fix: [
        {
          text: 'Check that the quota controller runs.',
          command: kubectl(database, `describe resourcequota ${name}`),
        },
      ],
    }),
    2 * MINUTE,
  ],
  [
    'QuotaExceeded',
    'insufficient quota to (?:consume|match these scopes)',
    (_, database) => ({
      because: 'it needs a quota that the namespace does not have',
      fix: [
        {
          text: 'Add a ResourceQuota that covers what the refusal names.',
          command: kubectl(database, 'get resourcequotas'),
        },
      ],
    }),
  ],
  [
    'AdmissionDenied',
    'violates PodSecurity',
    (_, database) => ({
      because: "it violates the namespace's Pod Security level",
      fix: [
        editDatabase(
          database,
          'Give each container that the refusal names, injected ones too, the security context that it asks for.',
        ),
      ],
    }),
  ],
  [
    'AdmissionDenied',
    '(?:minimum|maximum) \\S{1,80} usage per \\w+ is|max limit to request ratio per',
    (_, database) => ({
      because: "its resources are outside the namespace's LimitRange",
      fix: [
        {
          text: 'Bring the resources within the LimitRange, or widen it.',
          command: kubectl(database, 'describe limitranges'),
        },
      ],
    }),
  ],
  [
    'AdmissionDenied',
    'unable to validate against any (?:security context constraint|pod security policy)',
    (_, database) => ({
      because: 'no security context constraint admits it',
      fix: [
        editDatabase(
          database,
          "Change the security context, or grant the database's ServiceAccount a constraint that allows it.",
        ),
      ],
    }),
  ],
  ['MissingReference', `serviceaccounts? "${NAME}" not found`, missing('ServiceAccount')],
  ['MissingReference', `no PriorityClass with name ${NAME} was found`, missing('PriorityClass')],
  ['MissingReference', `RuntimeClass "${NAME}" not found`, missing('RuntimeClass')],
  ['MissingReference', `secrets? "${NAME}" not found`, missing('Secret')],
  ['MissingReference', `configmaps? "${NAME}" not found`, missing('ConfigMap')],
  [
    'MissingReference',
    `couldn't find key \\S{1,253} in (?:Secret|ConfigMap) [a-z0-9-]{1,63}/${NAME}|references non-existent (?:secret|config) key`,
    (name, database) => ({
      because: `${name || 'a Secret or ConfigMap'} lacks a key that it needs`,
      fix: [editDatabase(database, 'Add the key, or correct the reference to it.')],
    }),
  ],
];

const compiled = refusals.map(([cause, pattern, meaning, grace = 0]) => ({
  cause,
  pattern: new RegExp(pattern, 'i'),
  meaning,
  grace,
}));

export function recogniseRefusal(message: string, database: Database): Refusal | undefined {
  for (const { cause, pattern, meaning, grace } of compiled) {
    const match = pattern.exec(message);
    if (match) return { cause, grace, ...meaning(match[1] ?? '', database) };
  }
  return undefined;
}
