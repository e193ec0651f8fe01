// Where a rig keeps its files, and its addresses.
import { readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export const STATE = resolve(process.env.RIG_STATE || join(tmpdir(), 'pgwhy-rig'));
export const inState = (...parts) => join(STATE, ...parts);

/** A tmpfs that only the rig's processes see, and that goes with them. */
export const inMemory = (...parts) => inState('run', ...parts);

/** What `up` was given: the operator's folder, the PATH with the tools, and the admin's token. */
export const settings = () => JSON.parse(readFileSync(inState('rig.json'), 'utf8'));

// These exist only inside the rig's network namespace.
export const API_ADDRESS = '10.96.0.1';
export const SERVICE_RANGE = '10.96.0.0/16';
export const GATEWAY = '10.244.0.1';
export const KUBELET_PORT = 10250;

/** A mistake in how the rig was called. It is shown without a stack trace. */
export class UsageError extends Error {}
