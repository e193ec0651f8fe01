import { proxyFor } from './proxy.ts';

/** `fetch`, through the environment's proxy. Node's own ignores it. */
export async function proxiedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const proxy = proxyFor(String(url));
  return proxy ? (await import('./fetch-through.ts')).fetchThrough(proxy, url, init) : fetch(url, init);
}
