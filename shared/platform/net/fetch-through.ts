// Apart from fetch.ts, so that undici is loaded only behind a proxy.
import { fetch, ProxyAgent, type RequestInit as UndiciInit } from 'undici';

const dispatchers = new Map<string, ProxyAgent>();

export async function fetchThrough(proxy: string, url: string | URL, init?: RequestInit): Promise<Response> {
  const dispatcher = dispatchers.get(proxy) ?? new ProxyAgent(proxy);
  dispatchers.set(proxy, dispatcher);
  return fetch(url, { ...(init as UndiciInit), dispatcher });
}
