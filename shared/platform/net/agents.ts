import { readFileSync } from 'node:fs';
import http from 'node:http';
import https, { type AgentOptions } from 'node:https';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { proxyFor } from './proxy.ts';

/** An agent that keeps its connections to this URL's host, through the environment's proxy if there is one. */
export function agentFor(url: string, tls: AgentOptions = {}): http.Agent {
  const proxy = proxyFor(url);
  const options = { ...tls, keepAlive: true };
  if (url.startsWith('https:'))
    return proxy ? new HttpsProxyAgent({ ...options, proxy }) : new https.Agent(options);
  return proxy ? new HttpProxyAgent({ keepAlive: true, proxy }) : new http.Agent(options);
}

/** Naming a CA makes Node forget `NODE_EXTRA_CA_CERTS`, which a proxy that inspects TLS needs. */
export function withExtraCas(ca: Buffer): string {
  const file = process.env.NODE_EXTRA_CA_CERTS;
  try {
    return `${ca.toString()}\n${file ? readFileSync(file, 'utf8') : ''}`;
  } catch {
    // Node has already warned of the file.
    return ca.toString();
  }
}
