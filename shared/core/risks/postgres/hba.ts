// Rules of pg_hba.conf that PostgreSQL refuses to load.
import { closest, distance } from 'fastest-levenshtein';

const TYPES = ['local', 'host', 'hostssl', 'hostnossl', 'hostgssenc', 'hostnogssenc'];
const METHODS = 'trust reject scram-sha-256 md5 password gss ident peer ldap radius cert pam oauth'.split(
  ' ',
);

/** A guess must not open the database. */
const WEAK = ['trust', 'password', 'ident'];
const TAKE_A_MAP = ['ident', 'peer', 'gss', 'cert', 'oauth'];

/** A field is a list, which goes on after a comma even if a space follows. */
const FIELD = /(?:"[^"]*"|,\s*|[^\s",#])+|#.*/g;
const IPV4 = /^(?:(?:25[0-5]|2[0-4]\d|[01]?\d?\d)\.){3}(?:25[0-5]|2[0-4]\d|[01]?\d?\d)$/;
const IPV6 = /^[\da-f.]*:[\da-f:.]+$/i;

export interface HbaRefusal {
  why: string;
  /** The rule as it was probably meant. */
  meant?: string;
}

export function hbaRefusal(rule: string, major: number | undefined): HbaRefusal | undefined {
  // A rule that goes on in the next line, or that a later step fills in, cannot be judged alone.
  if (/\\$|\$\{(?!podselector:)|\$\(|\$[A-Z]/m.test(rule)) return undefined;
  return rule
    .split('\n')
    .map((line) => lineRefusal(line, rule, major))
    .find(Boolean);
}

function lineRefusal(line: string, rule: string, major: number | undefined): HbaRefusal | undefined {
  const fields = (line.match(FIELD) ?? []).filter((each) => !each.startsWith('#'));
  const [type, , user, ...rest] = fields.map((each) => each.replaceAll('"', ''));
  if (type === undefined || (/^include(?:_if_exists|_dir)?$/.test(type) && (major ?? 16) >= 16))
    return undefined;
  const misspelt = (given: string, what: string, known: string[]): HbaRefusal => {
    const near = closest(given.toLowerCase(), known);
    const isSlip = distance(given.toLowerCase(), near) <= 2 || (given.length > 3 && near.startsWith(given));
    const meant = rule
      .split(/(\s+)/)
      .map((word) => (word === given ? near : word))
      .join('');
    return { why: `"${given}" is no ${what}`, meant: isSlip && !WEAK.includes(near) ? meant : undefined };
  };
  if (!TYPES.includes(type)) return misspelt(type, 'connection type', TYPES);
  if (user === undefined) return { why: 'it ends before the user' };

  if (type !== 'local') {
    const address = rest.shift();
    if (address === undefined) return { why: 'it ends before the address' };
    const why = addressRefusal(address, rest);
    if (why) return { why };
  }
  const [method, ...options] = rest;
  if (method === undefined) return { why: 'it lacks a field: an address or the method' };
  const methods = METHODS.filter((each) => each !== 'oauth' || (major ?? 18) >= 18);
  if (!methods.includes(method))
    return misspelt(
      method,
      'authentication method',
      method.startsWith('scram') ? ['scram-sha-256'] : methods,
    );
  if (method === 'peer' && type !== 'local') return { why: 'peer works only in a local rule' };
  if (method === 'gss' && type === 'local') return { why: 'gss does not work in a local rule' };
  if (type !== 'hostssl' && (method === 'cert' || options.some((each) => each.startsWith('clientcert='))))
    return { why: 'a client certificate can be asked for only in a hostssl rule' };
  const why = optionsRefusal(method, options, major);
  return why ? { why } : undefined;
}

function optionsRefusal(method: string, options: string[], major: number | undefined): string | undefined {
  const has = (pattern: RegExp): boolean => options.some((each) => pattern.test(each));
  if (has(/^[^=]*$/)) return 'what follows the method is not in the form name=value';
  if (has(/^map=/) && !TAKE_A_MAP.includes(method)) return `${method} takes no map`;
  if (major && major >= 14 && has(/^clientcert=(?!verify-(?:ca|full)$)/))
    return 'clientcert takes verify-ca or verify-full';
  return method === 'ldap' && !has(/^ldap(?:basedn|prefix|suffix|url)=/)
    ? 'ldap needs ldapbasedn, ldapprefix, ldapsuffix or ldapurl'
    : undefined;
}

/** Takes the mask from `rest` if the address needs one. */
function addressRefusal(address: string, rest: string[]): string | undefined {
  if (address.startsWith('${') || address.startsWith('@')) return undefined;
  if (address.includes(',')) return 'it takes one address, not a list';
  const [host = '', bits] = address.split('/');
  const most = IPV4.test(host) ? 32 : IPV6.test(host) ? 128 : undefined;
  if (bits === undefined) {
    const mask = most && (rest.shift() ?? '');
    return typeof mask === 'string' && !/^[\d.]+$|:/.test(mask)
      ? `the address ${host} needs a mask, such as /${most ?? ''}`
      : undefined;
  }
  // The C library also takes shortened addresses, such as 10/8.
  if (!most) return /^\d+(?:\.\d+){0,2}$|%|^0/.test(host) ? undefined : `${host} is no IP address`;
  return /^\d+$/.test(bits) && Number(bits) <= most
    ? undefined
    : `the mask /${bits} is not from 0 to ${most}`;
}
