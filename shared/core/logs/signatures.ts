import type { LogDialect, ProgramLogs, SignaturePlace } from './dialect.ts';
import { RECOVERIES } from './overcome.ts';
import { failedBackup, missingTool } from './signatures/backup.ts';
import { certificate, network } from './signatures/cluster.ts';
import { data, failedCopy, failedRestore, failedSteps, missingWal } from './signatures/data.ts';
import { diskFull, host, killed } from './signatures/host.ts';
import { closedRoot, runtime } from './signatures/runtime.ts';
import { missingReference, settings, unfinished } from './signatures/settings.ts';
import { SETTING_UP, type Signature, type Step } from './signatures/signature.ts';
import { failedImport, failedUpgrade, sourceTroubles } from './signatures/sources.ts';
import { store, storeAtStart } from './signatures/store.ts';

const only = (during: Step[], rows: Signature[]): Signature[] => rows.map((row) => ({ ...row, during }));

/** Causes come before what they bring about: a full disk also fails a restore. The first row that matches wins. */
function signaturesWith(own: (place: SignaturePlace) => Signature[]): Signature[] {
  return [
    // WAL that cannot be archived is what fills a disk.
    ...only(['archive', 'backup'], [missingTool, ...store, missingReference, ...own('archiving'), diskFull]),
    ...failedBackup,
    ...runtime,
    ...host,
    ...data,
    ...settings,
    ...only(SETTING_UP, store),
    ...missingWal,
    ...storeAtStart,
    ...failedRestore,
    ...unfinished,
    ...failedUpgrade,
    ...own('setup'),
    closedRoot,
    certificate,
    killed,
    network,
    ...own('network'),
    ...sourceTroubles,
    ...failedImport,
    failedCopy,
    ...own('failedStep'),
    ...failedSteps,
    // These describe a state, so any cause of it comes first.
    ...own('state'),
  ];
}

export function dialectOf(...programs: ProgramLogs[]): LogDialect {
  const at = (place: SignaturePlace): Signature[] =>
    programs.flatMap((program) => program.signatures?.[place] ?? []);
  const signatures = signaturesWith(at);
  return {
    signatures,
    states: at('state'),
    patterns: [
      ...new Set(signatures.flatMap(({ pattern, beside }) => (beside ? [pattern, beside] : pattern))),
    ],
    recoveries: [...RECOVERIES, ...programs.flatMap(({ recoveries = [] }) => recoveries)],
    programs,
  };
}
