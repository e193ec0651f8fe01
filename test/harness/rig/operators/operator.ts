// What the rig needs to know of an operator.
import type { Database } from '../database.ts';
import type { Fault } from '../fault.ts';

/** Every image is the machine's /usr with these additions. A name that no image matches cannot be pulled. */
export interface Image {
  name: RegExp;
  /** For a container without a `command`. */
  entrypoint?: string[];
  env?: Record<string, string>;
  workingDir?: string;
  /** Who it runs as when the pod does not say. Root, if not given. */
  uid?: number;
  users?: { name: string; uid: number; gid: number; home: string }[];
  /** Files and folders of this machine, by their path in the container. They are read-only. */
  files?: Record<string, string>;
  /** Shell lines run as root in the container's future root folder, before volumes are mounted. Use relative paths. */
  prepare?: string[];
}

export interface Operator {
  /** As in pgwhy's output. */
  name: string;
  /** What RIG_OPERATOR's folder must hold, which also tells one operator from another. */
  files: string[];
  images: (folder: string) => Image[];
  /** Returns once the operator works. */
  install: (folder: string) => Promise<void>;
  /** Where its own pods are. The tag of their image is its version. */
  pods: { namespace: string; selector: string };
  Database: typeof Database;
  faults: Record<string, Fault>;
  /** Its own kinds to record, as apiVersion and kind. */
  kinds: [string, string][];
  /** Left out of a recording. */
  bulkyAnnotations: string[];
  /** What to record from a pod: a path under the API server's `pods/`, its file, and which lines to keep. */
  scrapes: (pod: object) => { path: string; file: string; keep?: (line: string) => boolean }[];
}
