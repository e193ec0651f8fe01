import { BlockList, isIP } from 'node:net';
import { UserError } from '../../core/model/errors.ts';

function variable(name: string): string {
  return process.env[name] || process.env[name.toLowerCase()] || '';
}

/** The proxy for a URL, if any. `NO_PROXY` is read as kubectl reads it, CIDR ranges included, which npm's readers lack. */
export function proxyFor(url: string): string | undefined {
  const target = new URL(url);
  const name = target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  if (
    !proxy ||
    variable('NO_PROXY')
      .toLowerCase()
      .split(/[\s,]+/)
      .some((entry) => exempts(entry, target))
  )
    return undefined;
  const address = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The value may hold a password, so it is not quoted.
  if (!/^https?:/.test(address) || !URL.canParse(address))
    throw new UserError(`${name} is not an http or https URL`);
  return address;
}

function exempts(entry: string, { hostname, port, protocol }: URL): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  if (entry === '*' || entry === host) return true;
  const [, network = '', bits] = /^(.+)\/(\d{1,3})$/.exec(entry) ?? [];
  if (bits) {
    if (!isIP(host) || isIP(host) !== isIP(network) || Number(bits) > (isIP(host) === 4 ? 32 : 128))
      return false;
    const family = isIP(host) === 4 ? 'ipv4' : 'ipv6';
    const range = new BlockList();
    range.addSubnet(network, Number(bits), family);
    return range.check(host, family);
  }
  const [, domain, onlyPort] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(entry) ?? [];
  if (!domain || (onlyPort && onlyPort !== (port || (protocol === 'https:' ? '443' : '80')))) return false;
  return hostname === domain || hostname.endsWith(`.${domain}`);
}
