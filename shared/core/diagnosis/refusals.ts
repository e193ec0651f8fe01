// What the API server says when it refuses to create something, and what each wording means.
import type { Cause } from '../model/causes.ts';
import type { Fix } from '../model/diagnosis.ts';
import { MINUTE, SECOND } from '../text/time.ts';
import type { Database } from './database.ts';
import { addKey, createMissing, KEY, OBJECT_NAME as NAME, type MissingKind } from './steps/references.ts';
import { fitLimitRange, setResources } from './steps/resources.ts';
import { changeSpec, step } from './steps/spec.ts';
import { kubectl, patchCommand } from './wording.ts';

export interface Refusal {
  cause: Cause;
  /** Completes "…, because". */
  because: string;
  fix: Fix[];
  /** The first step, or only another, changes the database's spec. */
  editsSpec?: 'first' | 'perhaps';
  /** Zero, unless the refusal often passes by itself. */
  grace: number;
}

/** `name` is the pattern's first group. */
type Meaning = (name: string, database: Database, match: RegExpExecArray) => Omit<Refusal, 'cause' | 'grace'>;

function missing(kind: MissingKind): Meaning {
  return (name, database) => ({
    because: `${kind} ${name} does not exist`,
    fix: createMissing(kind, name, database),
    ...(kind === 'PriorityClass' && { editsSpec: 'perhaps' }),
  });
}

/** What Pod Security's strictest level asks of a container. */
const RESTRICTED = {
  allowPrivilegeEscalation: false,
  privileged: false,
  runAsNonRoot: true,
  capabilities: { drop: ['ALL'], add: null },
  seccompProfile: { type: 'RuntimeDefault', localhostProfile: null },
};

/** A webhook or policy can say anything, so those rows come first. */
const refusals: [Cause, string, Meaning, number?][] = [
  [
    'AdmissionDenied',
    `admission webhook "${NAME}" denied`,
    (name) => ({
      because: `admission webhook ${name} denies it`,
      fix: [step('change', `Meet the rule that ${name} quotes, or have its owner exempt this database.`)],
      editsSpec: 'perhaps',
    }),
  ],
  [
    'AdmissionDenied',
    `failed calling webhook "${NAME}"`,
    (name) => ({
      because: `admission webhook ${name} does not answer`,
      fix: [
        step('change', `Bring the service behind ${name} back up.`),
        step(
          'read',
          'See which configuration names it.',
          'kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations',
        ),
      ],
    }),
    15 * SECOND,
  ],
  [
    'AdmissionDenied',
    `(?:AdmissionPolicy|policy) ['"]${NAME}['"].{0,300} denied request`,
    (name) => ({
      because: `admission policy ${name} denies it`,
      fix: [step('change', `Meet policy ${name}, or have its owner exempt this database.`)],
      editsSpec: 'perhaps',
    }),
  ],
  [
    'QuotaExceeded',
    `failed quota: ${NAME}: must specify`,
    (name, database, { input }) => ({
      because: `quota ${name} requires requests or limits that it does not set`,
      fix: [setResources(input, database)],
      editsSpec: 'first',
    }),
  ],
  [
    'QuotaExceeded',
    `(?:exceeded|failed) quota: ${NAME}`,
    (name, database) => ({
      because: `quota ${name} has no room for it`,
      fix: [
        step(
          'change',
          `Raise ${name}, or ask for less.`,
          patchCommand(database, 'resourcequota', name, { spec: { hard: { '<RESOURCE>': '<AMOUNT>' } } }),
        ),
      ],
      editsSpec: 'perhaps',
    }),
  ],
  [
    'QuotaExceeded',
    `status unknown for quota: ${NAME}`,
    (name, database) => ({
      because: `the usage of quota ${name} has not been counted`,
      fix: [
        step('change', 'Get the quota controller, which is part of kube-controller-manager, running.'),
        step('read', 'See what it has counted.', kubectl(database, `describe resourcequota ${name}`)),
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
        step('change', 'Add a ResourceQuota that covers what the refusal names.'),
        step('read', 'See the quotas that there are.', kubectl(database, 'get resourcequotas')),
      ],
    }),
  ],
  [
    'AdmissionDenied',
    'violates PodSecurity',
    (_, database) => ({
      because: "it violates the namespace's Pod Security level",
      fix: [
        changeSpec(
          database,
          'Give the pod and its containers the security context that the refusal asks for. An injected container gets its own from its injector.',
          { securityContext: RESTRICTED },
        ),
        step(
          'change',
          "Or, with the consent of the namespace's owner, lower its level.",
          `kubectl label --overwrite namespace ${database.namespace} 'pod-security.kubernetes.io/enforce=<LEVEL>'`,
        ),
      ],
      editsSpec: 'first',
    }),
  ],
  [
    'AdmissionDenied',
    '(?:minimum|maximum) \\S{1,80} usage per \\w{1,40} is|max limit to request ratio per',
    (_, database, { input }) => {
      const fix = fitLimitRange(input, database);
      return {
        because: "its resources are outside the namespace's LimitRange",
        fix,
        ...(fix.length > 1 && { editsSpec: 'first' }),
      };
    },
  ],
  [
    'AdmissionDenied',
    'unable to validate against any (?:security context constraint|pod security policy)',
    () => ({
      because: 'no security context constraint admits it',
      fix: [
        step(
          'change',
          "Change the security context, or grant the database's ServiceAccount a constraint that allows it.",
        ),
      ],
      editsSpec: 'perhaps',
    }),
  ],
  ['MissingReference', `serviceaccounts? "${NAME}" not found`, missing('ServiceAccount')],
  ['MissingReference', `no PriorityClass with name ${NAME} was found`, missing('PriorityClass')],
  ['MissingReference', `RuntimeClass "${NAME}" not found`, missing('RuntimeClass')],
  ['MissingReference', `secrets? "${NAME}" not found`, missing('Secret')],
  ['MissingReference', `configmaps? "${NAME}" not found`, missing('ConfigMap')],
  [
    'MissingReference',
    `couldn't find key ${KEY} in (Secret|ConfigMap) [a-z0-9-]{1,63}/${NAME}`,
    (key, database, [, , kind = '', name = '']) => ({
      because: `${name} lacks a key that it needs`,
      fix: [addKey(database, kind, name, key)],
    }),
  ],
  [
    'MissingReference',
    `references non-existent (secret|config) key(?:: ${KEY})?`,
    (kind, database, [, , key = '<KEY>']) => ({
      because: 'a Secret or ConfigMap lacks a key that it needs',
      fix: [addKey(database, kind, undefined, key)],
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
    if (match) return { cause, grace, ...meaning(match[1] ?? '', database, match) };
  }
  return undefined;
}
