// Runs inside the rig for as long as it is up: starts the control plane, acts as every node, installs the operator.
import { mkdirSync, writeFileSync } from 'node:fs';
import { startControlPlane } from './control-plane.ts';
import { isInside } from './namespaces.ts';
import { startKubelet } from './node/kubelet.ts';
import { createBridge } from './node/network.ts';
import { addNode } from './node/nodes.ts';
import { startServices } from './node/services.ts';
import { startStorage } from './node/storage.ts';
import { findOperator } from './operators/registry.ts';
import { run } from './processes.ts';
import { inMemory, inState, settings } from './state.ts';

if (!isInside() || process.ppid !== 1) throw new Error('start the rig with: npm run rig -- up');
const { operator, folder } = findOperator(settings().folder);

mkdirSync(inMemory());
await run(['mount', '-t', 'tmpfs', 'rig', inMemory()]);
await createBridge();
await startControlPlane();
startServices();
await startStorage();
startKubelet(operator.images(folder));
for (const name of ['node-1', 'node-2', 'node-3']) await addNode(name);
await operator.install(folder);

// One pod's trouble must not end the others.
process.on('unhandledRejection', (error) => console.error(error));
writeFileSync(inState('ready'), '');
