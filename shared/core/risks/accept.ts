// `pgwhy.io/accept-risks`: entries such as `SingleInstance: only a cache`, on separate lines or after semicolons.
import { tryJson } from '../text/json.ts';
import { NAMESPACES, strings } from './objects.ts';
import { isRiskId, RISKS, type Risk } from './risk.ts';
import type { Subject } from './subject.ts';
import { quoted } from './wording.ts';

export const ACCEPT_RISKS = 'pgwhy.io/accept-risks';

/** After a comma or a space, only a known id begins an entry: anything else is part of the reason. */
const BETWEEN = new RegExp(
  `[\\n;]\\s{0,80}(?=(?:- )?[A-Za-z]{1,40}(?: ?[:=,;\\n]|$))|(?<=[:=].{1,300}),? (?=(?:${Object.keys(RISKS).join('|')}) ?[:=])`,
);
const LONGEST = 8192;

function entriesIn(text: string): [id: string, reason: string][] {
  const json = text.startsWith('{') ? strings.safeParse(tryJson(text)).data : undefined;
  if (json) return Object.entries(json);
  return text
    .slice(0, LONGEST)
    .split(BETWEEN)
    .flatMap((entry) => {
      const [, ids = '', reason = ''] = /^(?:- )?([^:=]*)[:=]?([^]*)$/.exec(entry.trim()) ?? [];
      return ids.split(',').map((id): [string, string] => [id.trim(), reason.replace(/[;,]$/, '').trim()]);
    })
    .filter(([id]) => id);
}

/** Marks the accepted risks. An entry that accepts nothing is a problem to tell of. */
export function withAccepted(subject: Subject, risks: Risk[], problems: Set<string>): Risk[] {
  const { adapter, inventory, namespace, name, resource } = subject;
  const holders = [...inventory.named(NAMESPACES, namespace).slice(0, 1), resource];
  const accepted = new Map<string, Risk['accepted']>();
  for (const holder of holders) {
    const text = holder.metadata.annotations?.[ACCEPT_RISKS];
    if (!text) continue;
    const on = holder === resource ? `${adapter.kind.kind} ${namespace}/${name}` : `Namespace ${namespace}`;
    for (const [id, reason] of entriesIn(text)) {
      if (!isRiskId(id))
        problems.add(`${ACCEPT_RISKS} on ${on} names "${quoted(id)}", which is no risk's id`);
      else if (!reason)
        problems.add(`${ACCEPT_RISKS} on ${on} accepts ${id} only with a reason: write "${id}: why"`);
      else accepted.set(id, { reason: quoted(reason), on });
    }
  }
  return risks.map((risk) => (accepted.has(risk.id) ? { ...risk, accepted: accepted.get(risk.id) } : risk));
}
