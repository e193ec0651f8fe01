import { redact } from '../../text/redact.ts';
import { memoize } from '../../text/memoize.ts';
import { hbaRefusal } from '../postgres/hba.ts';
import { definitionsOf, meantName, refusalOf } from '../postgres/parameters.ts';
import { NEWEST, OLDEST } from '../postgres/table.ts';
import type { Level, Risk } from '../risk.ts';
import type { Subject } from '../subject.ts';
import { edit, field, patchAt, pointerTo, quoted, risk } from '../wording.ts';

export const PARAMETERS = ['spec', 'postgresql', 'parameters'];
const WONT_START = 'A new or restarted instance would not start';

/** PostgreSQL takes these although it does not list them. */
const UNLISTED =
  /^(?:role|seed|session_authorization|default_with_oids|ssl_renegotiation_limit|sort_mem|vacuum_mem|ssl_ecdh_curve)$/i;

interface Fault {
  level?: Level;
  why: string;
  /** Null removes a parameter. */
  change: Record<string, string | null>;
  /** PostgreSQL alone can tell that it is wrong. */
  reachesPostgres?: boolean;
}

export function invalidParameters(subject: Subject): Risk[] {
  const { design, adapter } = subject;
  return Object.entries(design.parameters).flatMap(([name, value]) => {
    // An extension defines the names with a dot.
    const fault = /^\w{1,63}$/.test(name) && cachedFault(design.major, design.isStockImage, name, value);
    if (!fault) return [];
    const isDropped = adapter.dropsInvalid !== undefined && !fault.reachesPostgres;
    const path = [...PARAMETERS, name];
    const text = fault.change[name] === null ? `Remove ${name}, or correct its name.` : `Correct ${name}.`;
    return risk(subject, 'InvalidConfiguration', {
      level: isDropped ? 'medium' : (fault.level ?? 'high'),
      summary: `PostgreSQL refuses ${redact(`${name} = ${value}`, 120)}: ${fault.why}. ${isDropped ? (adapter.dropsInvalid ?? '') : WONT_START}.`,
      evidence: [field(subject, path, redact(`${name}: ${value}`, 300))],
      fix: [edit(subject, 'change', text, patchAt(PARAMETERS, fault.change))],
      path,
    });
  });
}

const cachedFault = memoize(faultIn);
const cachedRefusal = memoize((major: number | undefined, rule: string) => hbaRefusal(rule, major));

function faultIn(
  major: number | undefined,
  isStockImage: boolean,
  name: string,
  value: string,
): Fault | undefined {
  if (UNLISTED.test(name)) return undefined;
  // Flux or envsubst has yet to fill in a variable.
  if (value.includes('$')) return undefined;
  const isKnown = major !== undefined && major >= OLDEST && major <= NEWEST;
  // Without a version, only what every version refuses is reported. Of one that pgwhy does not know, even less.
  const isForeign = major !== undefined && !isKnown;
  const definitions = definitionsOf(name, isKnown ? major : undefined);
  if (definitions.length > 0) {
    const refusals = definitions.map((definition) => refusalOf(name, value, definition));
    const refusal = refusals.every(Boolean) ? refusals.at(-1) : undefined;
    if (!refusal || (isForeign && !refusal.isMalformed)) return undefined;
    const reachesPostgres = definitions.some(({ type }) => type === 'string');
    return { why: refusal.why, change: { [name]: refusal.meant ?? '<VALUE>' }, reachesPostgres };
  }
  if (isForeign) return undefined;
  const others = definitionsOf(name);
  const [first, last] = [others[0], others.at(-1)];
  if (first && last && major) {
    const why =
      major < first.from
        ? `it came with version ${first.from}`
        : `version ${last.to} was the last to have it`;
    return { why: `${why}, and this is ${major}`, change: { [name]: null } };
  }
  const meant = meantName(name);
  if (meant)
    return {
      why: `there is no such parameter, but there is ${meant}`,
      change: { [name]: null, [meant]: value },
    };
  // A minor release now and then adds a parameter.
  return isStockImage
    ? {
        level: 'medium',
        why: `versions ${OLDEST} to ${NEWEST} have no such parameter`,
        change: { [name]: null },
      }
    : undefined;
}

export function invalidHba(subject: Subject): Risk[] {
  const { hba, major } = subject.design;
  return hba.rules.flatMap((rule, index) => {
    const refusal = cachedRefusal(major, rule);
    if (!refusal) return [];
    const path = [...hba.path, index];
    // An option can hold the password for LDAP or RADIUS.
    const shown = quoted(rule.replace(/\s\S*=[^]*/, ' …'));
    const value = refusal.meant && !rule.includes('=') ? refusal.meant : '<RULE>';
    return risk(subject, 'InvalidConfiguration', {
      level: 'high',
      summary: `PostgreSQL refuses a pg_hba rule: ${quoted(refusal.why.replace(/=[^]*(?=" is no)/, '=…'))}. ${WONT_START}, and a running one keeps its old rules.`,
      evidence: [field(subject, path, shown)],
      fix: [edit(subject, 'change', 'Correct the rule.', [{ op: 'replace', path: pointerTo(path), value }])],
      path,
    });
  });
}
