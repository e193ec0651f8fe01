import type { Fix } from '../../model/diagnosis.ts';
import { step } from '../../diagnosis/steps/spec.ts';
import { counted } from '../../text/plain.ts';
import { HOSTNAME, NODES, PODS, ZONE } from '../objects.ts';
import { booleanOf } from '../postgres/parameters.ts';
import type { Level, Risk } from '../risk.ts';
import type { Design, Subject } from '../subject.ts';
import { canSee, edit, field, quoted, risk } from '../wording.ts';

export function scaleTo(subject: Subject, instances: number, text: string): Fix {
  return edit(subject, 'change', text, { spec: { [subject.design.instancesField]: instances } });
}

export function singleInstance(subject: Subject): Risk[] {
  const { instances, instancesField } = subject.design;
  if (instances !== 1) return [];
  const path = ['spec', instancesField];
  return [
    risk(subject, 'SingleInstance', {
      level: 'medium',
      summary:
        'It has one instance, so it is down whenever that pod restarts or its node is drained or lost.',
      evidence: [field(subject, path, 1)],
      fix: [scaleTo(subject, 3, 'Add replicas.')],
      path,
    }),
  ];
}

/** Undefined if commits wait for no standby. */
export function syncOf({ sync, parameters }: Design): Design['sync'] {
  const mode = parameters.synchronous_commit ?? 'on';
  return mode.toLowerCase() === 'local' || booleanOf(mode) === false ? undefined : sync;
}

export function syncWithoutSpare(subject: Subject): Risk[] {
  const { instances } = subject.design;
  const sync = syncOf(subject.design);
  if (!sync || instances === 0) return [];
  // A cap that is high enough does no harm: the operator lists a ready standby in place of a lost one.
  const cap =
    sync.cap && (sync.cap.most === 0 || sync.cap.most + sync.outside < sync.needed) ? sync.cap : undefined;
  const standbys = Math.min(instances - 1, cap?.most ?? Infinity) + sync.outside;
  if (standbys > sync.needed) return [];
  const enough = sync.needed + 2 - sync.outside;
  const effect =
    standbys < sync.needed
      ? 'commits would hang'
      : 'commits stop whenever one restarts or its node is drained or lost';
  return [
    risk(subject, 'SyncWithoutSpare', {
      level: 'high',
      summary: `Each commit waits for ${counted(sync.needed, 'standby')} and it has ${standbys}, so ${effect}.`,
      evidence: [field(subject, sync.path, `${sync.needed} required, of ${counted(instances, 'instance')}`)],
      fix: [
        ...(cap ? [edit(subject, 'change', 'Let all its standbys count.', cap.lift)] : []),
        ...(instances < enough ? [scaleTo(subject, enough, 'Add a spare standby.')] : []),
        edit(
          subject,
          'change',
          'Or let commits go on without one. A failover may then lose them.',
          sync.relax,
        ),
      ],
      path: sync.path,
    }),
  ];
}

export function sharedFate(subject: Subject): Risk[] {
  const { design, inventory, pods } = subject;
  const { placement, instances } = design;
  if (instances < 2) return [];
  const shared = (
    level: Level,
    key: string,
    summary: string,
    source: string,
    text: string,
    first?: string,
  ): Risk[] => [
    risk(subject, 'SharedFate', {
      level,
      summary,
      evidence: [{ source, text: quoted(text) }],
      fix: [...(first ? [step('change', first)] : []), ...placement.spread(subject, key)],
      path: placement.path,
    }),
  ];
  const domains = [
    [HOSTNAME, 'on one node', 'high'],
    [ZONE, 'in one zone', 'medium'],
  ] as const;
  for (const [key, where, level] of domains) {
    const value = pinnedTo(placement, key);
    if (value !== undefined)
      return shared(
        level,
        key,
        `Its spec puts all ${instances} instances ${where}, whose loss takes it down.`,
        'Node selector or affinity',
        `${key}=${value}`,
        pinnedTo({ ...placement, nodeSelector: undefined }, key) &&
          `First let its node affinity allow ${instances} values of ${key}.`,
      );
  }

  if (subject.stored) canSee(subject, 'SharedFate', PODS);
  const nodes = pods.flatMap(({ spec }) => spec.nodeName ?? []);
  // While instances are still being placed, the rest may go elsewhere.
  if (nodes.length >= instances) {
    const listed = pods
      .map(({ metadata, spec }) => `${metadata.name} on ${spec.nodeName ?? 'no node'}`)
      .join(', ');
    // The edit at hand may be the one that moves them.
    const movedBy = subject.resource === subject.stored ? undefined : placement.apartBy;
    if (movedBy === ZONE) return [];
    if (new Set(nodes).size === 1 && !movedBy)
      return shared(
        'high',
        HOSTNAME,
        `All ${nodes.length} instances are on node ${quoted(nodes[0] ?? '')}, whose loss takes it down.`,
        'Pods',
        listed,
      );
    canSee(subject, 'SharedFate, for zones', NODES);
    const [zone, ...others] = new Set(
      nodes.map((name) => inventory.named(NODES, name)[0]?.metadata.labels?.[ZONE]),
    );
    if (!zone || others.length > 0) return [];
    const zones = new Set(inventory.all(NODES).map(({ metadata }) => metadata.labels?.[ZONE] ?? zone));
    const hasOther = zones.size > 1;
    const summary = `All ${nodes.length} instances are in zone ${quoted(zone)}, whose loss takes it down.`;
    return shared(
      hasOther ? 'medium' : 'low',
      ZONE,
      hasOther ? summary : `${summary} No node was seen in another.`,
      'Pods',
      listed,
      zones.size < instances ? `First add nodes, so that there are some in ${instances} zones.` : undefined,
    );
  }
  return placement.isUnspread
    ? shared(
        'low',
        HOSTNAME,
        'Nothing keeps its instances off the same node, whose loss would take it down.',
        'Affinity',
        'pod anti-affinity is turned off',
      )
    : [];
}

/** The one value of a node's label that the spec allows. */
function pinnedTo({ nodeSelector, affinity }: Design['placement'], key: string): string | undefined {
  const terms =
    affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const allowed = new Set(
    terms.flatMap(
      ({ matchExpressions }): (string | undefined)[] =>
        matchExpressions?.find((each) => each.key === key && each.operator === 'In')?.values ?? [undefined],
    ),
  );
  return nodeSelector?.[key] ?? (allowed.size === 1 ? [...allowed][0] : undefined);
}
