import type { RequestOptions } from 'node:https';

/** An API server, and the way to prove who we are to it. */
export interface Connection {
  server: string;
  context: string;
  /** The context's namespace. */
  namespace: string;
  /** Current credentials, with an agent for them. */
  authenticate(): Promise<RequestOptions>;
  /** Drops what `authenticate` has cached, because the API server has rejected it. */
  forget?(): void;
}
