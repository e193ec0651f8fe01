import type { RequestOptions } from 'node:https';

/** An API server, and the way to prove who we are to it. */
export interface Connection {
  server: string;
  context: string;
  /** The context's namespace. */
  namespace: string;
  /** This process runs in a pod of the cluster that the server belongs to. */
  isInCluster?: boolean;
  /** Current credentials, with an agent for them. */
  authenticate(): Promise<RequestOptions>;
  /** Drops what `authenticate` has cached, because the API server has rejected it. */
  forget?(): void;
}
